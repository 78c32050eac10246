"""All that touches a database. Imports no engine."""
