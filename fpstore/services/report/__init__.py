"""Choosing what the HTML report shows."""
