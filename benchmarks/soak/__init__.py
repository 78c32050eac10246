"""Writers, readers and syncers at once, under faults; and the worker's speed. See docs/operations.md."""
