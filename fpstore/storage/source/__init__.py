"""The user's tables, and the queue that their triggers fill."""
