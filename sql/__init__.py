"""Triggers, views and example reports. Triggers and views are Jinja templates."""
