-- What to offer with a cart: each item once, with its most confident rule. Needs min_confidence.
-- Edit the items in `cart`.
WITH cart (item) AS (VALUES ('milk'), ('bread')),
fitting AS (
    SELECT r.consequent AS item, r.antecedent, r.support, r.confidence, r.lift,
           row_number() OVER (PARTITION BY r.consequent ORDER BY r.confidence DESC, r.support DESC) AS place
    FROM fp_rules r
    WHERE r.space = 'default'
      AND r.consequent NOT IN (SELECT item FROM cart)
      AND NOT EXISTS (SELECT 1 FROM json_each(r.antecedent) WHERE value NOT IN (SELECT item FROM cart))
)
SELECT item, antecedent, support, confidence, lift
FROM fitting
WHERE place = 1
ORDER BY lift < 1, confidence DESC, lift DESC, support DESC
LIMIT 10;
