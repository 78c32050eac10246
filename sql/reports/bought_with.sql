-- The items that are frequent together with one item. Edit the item in `wanted`.
-- A pair's support is the highest among the closed patterns that hold both.
WITH wanted (item) AS (VALUES ('milk'))
SELECT other.item, max(c.support) AS support,
       (SELECT label FROM fp_labels l WHERE l.space = 'default' AND l.item = other.item) AS label
FROM wanted
JOIN fp_class_items own ON own.item = wanted.item
JOIN fp_classes c ON c.class_id = own.class_id
JOIN fp_class_items other ON other.class_id = c.class_id AND other.item <> wanted.item
WHERE c.space = 'default'
GROUP BY other.item
ORDER BY support DESC, other.item;
