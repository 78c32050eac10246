"""Results as tables, CSV, JSON and an HTML report."""
