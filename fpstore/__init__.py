"""Frequent patterns that live in your database and stay exact."""
