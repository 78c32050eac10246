-- The itemsets nearest to the threshold, and how many baskets each lacks.
SELECT b.items, b.support, s.min_count - b.support AS baskets_short, b.items_labels
FROM fp_border b
JOIN fp_status s ON s.space = b.space
WHERE b.space = 'default'
ORDER BY b.support DESC, b.size
LIMIT 20;
