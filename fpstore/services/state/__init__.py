"""What a process holds of a store between calls: its context, engines and item ids."""
