from fpstore.cli import main

main()
