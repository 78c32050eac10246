{# No CHECK (json_valid(items)): with trusted_schema off it makes the whole file unreadable. #}
CREATE TABLE transactions (
    tid INTEGER PRIMARY KEY AUTOINCREMENT,
    items TEXT NOT NULL,
    occurred_at TEXT DEFAULT (strftime('%Y-%m-%d %H:%M:%f', 'now')),
    source_key TEXT
);

CREATE UNIQUE INDEX transactions_source_key ON transactions (source_key) WHERE source_key IS NOT NULL;
