-- The closed patterns that the last sync added or removed.
SELECT c.change, c.items, c.old_support, c.new_support, c.cause
FROM fp_changes c
JOIN fp_status s ON s.space = c.space AND s.version = c.version
WHERE c.space = 'default'
ORDER BY abs(c.new_support - c.old_support) DESC, c.change;
