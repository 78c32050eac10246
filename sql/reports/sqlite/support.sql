-- The support of a frequent itemset, closed or not; NULL if it is not frequent. Edit the items in `wanted`.
WITH wanted (item) AS (VALUES ('milk'), ('bread'))
SELECT max(c.support) AS support
FROM fp_classes c
WHERE c.space = 'default'
  AND NOT EXISTS (SELECT 1 FROM wanted WHERE item NOT IN (SELECT value FROM json_each(c.items)));
