"""fpstore's own tables, and its views."""
