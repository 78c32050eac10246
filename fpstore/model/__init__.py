"""Frozen values: settings, patterns, changes and errors. No I/O."""
