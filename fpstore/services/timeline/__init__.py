"""Answers about change: past, supposed and over time."""
