"""Compiled loops over flat arrays. They allocate nothing: short of room, they stop and say so."""
