-- The closed patterns that the last sync added or removed.
SELECT c.change, c.items, c.old_support, c.new_support, c.cause, c.items_labels
FROM fp_changes c
WHERE c.space = 'default' AND c.version = (SELECT version FROM fp_status WHERE space = 'default')
ORDER BY abs(c.new_support - c.old_support) DESC, c.change;
