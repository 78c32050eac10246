"""One use case a file. Services join the engine to storage."""
