"""Alembic migrations of the fpstore_* tables."""
