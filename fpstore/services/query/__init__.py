"""Answers from the stored patterns."""
