-- What to offer with a cart, best first, as `fpstore recommend` does. Needs partners or min_confidence.
-- Edit the four values in `asked`, or make them parameters. A min_confidence of NULL is the space's own.
WITH RECURSIVE
asked (cart, top, space, min_confidence) AS (VALUES ('["milk","bread"]', 10, 'default', NULL)),
kept AS MATERIALIZED (
    SELECT transactions, partners, coalesce(asked.min_confidence, s.min_confidence) AS min_confidence
    FROM asked JOIN fp_status s USING (space)
),
cart (item) AS (SELECT DISTINCT CAST(value AS TEXT) FROM asked, json_each(asked.cart) WHERE value IS NOT NULL),
-- The rules whose antecedent is in the cart. A rule to a later item of the cart leads to a longer antecedent.
fitting (last, antecedent, item, support, antecedent_support, consequent_support) AS (
    SELECT cart.item, r.antecedent, r.consequent, r.support, r.antecedent_support, r.consequent_support
    FROM cart CROSS JOIN fp_stored_rules r
    WHERE r.space = (SELECT space FROM asked) AND r.antecedent = json_array(cart.item)
    UNION ALL
    SELECT f.item, r.antecedent, r.consequent, r.support, r.antecedent_support, r.consequent_support
    FROM fitting f CROSS JOIN fp_stored_rules r
    WHERE f.item > f.last AND f.item IN cart
      AND r.space = (SELECT space FROM asked) AND r.antecedent = json_insert(f.antecedent, '$[#]', f.item)
      AND (r.consequent > f.item OR r.consequent NOT IN cart)
),
evidence (item, antecedent, support, antecedent_support, consequent_support, is_partner) AS (
    SELECT p.partner, json_array(p.item), p.support, p.item_support, p.partner_support, 1
    FROM cart CROSS JOIN fp_bought_together p
    WHERE p.space = (SELECT space FROM asked) AND p.item = cart.item
      AND p.confidence >= (SELECT coalesce(min_confidence, 0) FROM asked)
    UNION ALL
    SELECT item, antecedent, support, antecedent_support, consequent_support, 0
    FROM fitting
    WHERE 1.0 * support / antecedent_support >= (SELECT min_confidence FROM kept)
    UNION ALL
    -- An item that is in every basket is in no antecedent, and goes with every frequent item.
    SELECT y.item, json_array(x.item), y.support, x.support, y.support, 0
    FROM cart CROSS JOIN fp_frequent_items x CROSS JOIN fp_frequent_items y
    WHERE x.space = (SELECT space FROM asked) AND x.item = cart.item AND x.frequency = 1
      AND y.space = x.space AND y.frequency >= (SELECT min_confidence FROM kept)
),
measured AS (
    SELECT e.*, 1.0 * support / antecedent_support AS confidence,
           1.0 * (support * transactions) / (antecedent_support * consequent_support) AS lift,
           -- A whole number, so that the order of adding does not matter.
           CAST(
               1e12 * support / (antecedent_support + 5) * support / (antecedent_support + 5)
               * CASE WHEN (SELECT count(*) FROM cart) > 1 THEN 1.0 * support / consequent_support ELSE 1 END
           AS INTEGER) AS weight
    FROM kept CROSS JOIN evidence e
    WHERE e.item NOT IN cart
      AND e.item NOT IN (SELECT group_item FROM fp_groups WHERE space = (SELECT space FROM asked) AND item IN cart)
      AND NOT EXISTS (
          SELECT 1 FROM fp_groups g
          WHERE g.space = (SELECT space FROM asked) AND g.item = e.item
            AND g.group_item IN (SELECT value FROM json_each(e.antecedent))
      )
),
scored AS (
    SELECT *, row_number() OVER best_first AS place,
           sum(weight * is_partner) OVER best_first + max(weight * (1 - is_partner)) OVER best_first AS score
    FROM measured
    WINDOW best_first AS (
        PARTITION BY item ORDER BY confidence DESC, support DESC, json_array_length(antecedent), antecedent
        ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
    )
)
SELECT item, antecedent, support, antecedent_support, consequent_support, confidence, lift,
       (SELECT label FROM fp_labels l WHERE l.space = (SELECT space FROM asked) AND l.item = scored.item) AS label
FROM scored
WHERE place = 1
ORDER BY CASE WHEN (SELECT partners FROM kept) IS NULL THEN lift >= 1 ELSE score END DESC,
         confidence DESC, lift DESC, support DESC, json_array_length(antecedent), antecedent, item
LIMIT (SELECT top FROM asked);
