"""Pattern maintenance in memory: arrays in, a difference out. Knows no database."""
