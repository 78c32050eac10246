-- The commonest combinations of two or more items.
SELECT items, support, frequency, items_labels
FROM fp_classes
WHERE space = 'default' AND size >= 2
ORDER BY support DESC, size
LIMIT 20;
