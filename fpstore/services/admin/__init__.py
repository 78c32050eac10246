"""Making, checking and removing a store."""
