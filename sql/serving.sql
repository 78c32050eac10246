{# The views that serve rules and offers, for both databases, and PostgreSQL's functions over them. #}
{% from dialect ~ "/macros.sql" import count, each_item %}
{% from "macros.sql" import in_space, labels_of, ratio with context %}
{% set sqlite = dialect == "sqlite" %}
{# SQLite then reads the table after those before it, whatever the statistics say. #}
{% set THEN_JOIN = "CROSS JOIN" if sqlite else "JOIN" %}

{% macro in_rule(item) -%}
({{ item }} = i.item OR {{ item }} {{ "IN (SELECT value FROM json_each(a.items))" if sqlite else "= ANY (a.items)" }})
{%- endmacro %}

{% macro item_page(space_id, item_id) %}({{ space_id }} * {{ SPACE_IDS }} + {{ item_id }}) / {{ PAGE }}{% endmacro %}

{# Rule rows hold no counts, so neither a new N nor a new confidence rewrites one. #}
{% macro rules(confident, by_item=false) %}
SELECT space, {{ "item, " if by_item }}antecedent, consequent, support, antecedent_support, consequent_support,
       {{ ratio("support", "antecedent_support") }} AS confidence,
       {{ ratio("support * n", "antecedent_support * consequent_support") }} AS lift,
       {{ ratio("support * n - antecedent_support * consequent_support", "n * n") }} AS leverage,
       {{ ratio("antecedent_support * (n - consequent_support)", "n * (antecedent_support - support)") }} AS conviction
{%- if confident %},
       {{ labels_of("counted.antecedent", "counted.hierarchy") }} AS antecedent_labels
{%- endif %}

FROM (
    SELECT s.name AS space, {{ "m.item, " if by_item }}a.items AS antecedent, i.item AS consequent, s.transactions AS n,
           s.hierarchy, s.confidence_numerator, s.confidence_denominator,
           {{ count("whole", "r.class_id") }} AS support,
           {{ count("x", "a.class_id") }} AS antecedent_support,
           {{ count("y", "r.item_id") }} AS consequent_support
    FROM fpstore_spaces s
    {{ THEN_JOIN }} fpstore_antecedents a ON {{ in_space("a.class_id", "a.space_id") }}
{% if by_item and sqlite %}
    JOIN fpstore_antecedent_items held ON held.class_id = a.class_id AND held.fingerprint = a.fingerprint
    JOIN fpstore_items m ON m.item_id = held.item_id
{% elif by_item %}
    JOIN fpstore_items m ON a.items @> ARRAY[m.item]
{% endif %}
    {{ THEN_JOIN }} fpstore_class_counts x ON x.page = a.class_id / {{ PAGE }}
    JOIN fpstore_rules r ON r.antecedent_class_id = a.class_id AND r.fingerprint = a.fingerprint
    {{ THEN_JOIN }} fpstore_class_counts whole ON whole.page = r.class_id / {{ PAGE }}
    JOIN fpstore_items i ON i.item_id = r.item_id
    {{ THEN_JOIN }} fpstore_item_counts y ON y.page = {{ item_page("r.class_id / " ~ SPACE_IDS, "r.item_id") }}
    WHERE NOT EXISTS (SELECT 1 FROM fpstore_groups) OR NOT EXISTS (
        SELECT 1 FROM fpstore_groups g
        WHERE g.hierarchy = s.hierarchy AND {{ in_rule("g.group_item") }}
          AND g.item {{ "IN (SELECT value FROM json_each(a.items) UNION ALL SELECT i.item)" if sqlite else "= ANY (a.items || i.item)" }}
    )
) AS counted
{%- if confident %}

WHERE support * confidence_denominator >= antecedent_support * confidence_numerator
{%- endif %}
{% endmacro %}

CREATE VIEW fp_rules AS
{{ rules(confident=true) }};

CREATE VIEW fp_stored_rules AS
{{ rules(confident=false) }};

CREATE VIEW fp_rules_by_item AS
{{ rules(confident=true, by_item=true) }};

CREATE VIEW fp_frequent_items AS
SELECT space, item, support, {{ ratio("support", "transactions") }} AS frequency
FROM (
    SELECT s.name AS space, i.item, s.transactions, s.min_count, {{ count("y", "i.item_id") }} AS support
    FROM fpstore_spaces s
    CROSS JOIN fpstore_items i
    {{ THEN_JOIN }} fpstore_item_counts y ON y.page = {{ item_page("s.space_id", "i.item_id") }}
) AS counted
WHERE support >= min_count;

CREATE VIEW fp_groups AS
SELECT s.name AS space, g.item, g.group_item
FROM fpstore_groups g
JOIN fpstore_spaces s ON s.hierarchy = g.hierarchy;

{# An item's row has its partners as `shared << 32 | item_id`, with spare ones after those that are shown. #}
CREATE VIEW fp_bought_together AS
SELECT s.name AS space, own.item, other.item AS partner, {{ "entry.key + 1" if sqlite else "CAST(entry.rank AS integer)" }} AS rank,
       entry.value >> 32 AS support, own.support AS item_support, other.support AS partner_support,
       CAST(entry.value >> 32 AS double precision) / own.support AS confidence,
       CAST((entry.value >> 32) * s.transactions AS double precision) / (own.support * other.support) AS lift
{% if sqlite %}
FROM fpstore_spaces s
CROSS JOIN fpstore_partners own ON own.space_id = s.space_id
CROSS JOIN json_each(own.entries) AS entry
CROSS JOIN fpstore_partners other
WHERE entry.key < s.partners AND other.space_id = own.space_id AND other.item_id = entry.value & {{ SPACE_IDS - 1 }};
{% else %}
{# OFFSET makes each of these one look-up, whatever the statistics say, and leaves no join order to plan. #}
FROM fpstore_partners own
CROSS JOIN LATERAL (SELECT name, partners, transactions FROM fpstore_spaces WHERE space_id = own.space_id OFFSET 0) AS s
CROSS JOIN unnest(own.entries[1:s.partners]) WITH ORDINALITY AS entry (value, rank)
CROSS JOIN LATERAL (
    SELECT item, support FROM fpstore_partners
    WHERE space_id = own.space_id AND item_id = CAST(entry.value & {{ SPACE_IDS - 1 }} AS integer) OFFSET 0
) AS other;
{% endif %}

{% if not sqlite %}
{% set offer = "item text, antecedent text[], support bigint, antecedent_support bigint, consequent_support bigint,
    confidence double precision, lift double precision, label text" %}
{# The twin of reports/sqlite/recommend.sql, which explains the steps. One plan, all look-ups, serves every cart. #}
CREATE OR REPLACE FUNCTION fp_offers(cart text[], top int, space text, min_confidence double precision)
RETURNS TABLE ({{ offer }})
LANGUAGE plpgsql STABLE
SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan SET jit = off
SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET enable_bitmapscan = off
SET max_parallel_workers_per_gather = 0
AS $$
#variable_conflict use_column
DECLARE
    items text[] := ARRAY(SELECT DISTINCT member FROM unnest(cart) AS member WHERE member IS NOT NULL);
    kept record;
BEGIN
    SELECT s.transactions, s.min_confidence, s.partners INTO kept FROM fp_status s WHERE s.space = fp_offers.space;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'there is no space %', quote_nullable(fp_offers.space) USING ERRCODE = 'invalid_parameter_value';
    ELSIF kept.min_confidence IS NULL AND kept.partners IS NULL THEN
        RAISE EXCEPTION 'the space % keeps neither partners nor rules', quote_literal(fp_offers.space) USING
            ERRCODE = 'object_not_in_prerequisite_state', HINT = 'Run fpstore set with --partners or --min-confidence.';
    END IF;
{% for with_rules in (false, true) %}
    {{ "ELSE" if with_rules else "IF kept.min_confidence IS NULL THEN" }}
        RETURN QUERY
        WITH RECURSIVE cart (item) AS (SELECT unnest(items)),
{% if with_rules %}
        fitting AS (
            SELECT cart.item AS last, r.*
            FROM cart, LATERAL (
                SELECT antecedent, consequent, support, antecedent_support, consequent_support FROM fp_stored_rules
                WHERE space = fp_offers.space AND antecedent = ARRAY[cart.item] OFFSET 0
            ) AS r
            UNION ALL
            SELECT f.consequent, r.*
            FROM fitting f, LATERAL (
                SELECT antecedent, consequent, support, antecedent_support, consequent_support FROM fp_stored_rules
                WHERE space = fp_offers.space AND antecedent = f.antecedent || f.consequent
                  AND (consequent > f.consequent COLLATE "C" OR consequent NOT IN (SELECT item FROM cart)) OFFSET 0
            ) AS r
            WHERE (f.consequent IN (SELECT item FROM cart)) IS TRUE AND f.consequent > f.last COLLATE "C"
        ),
{% endif %}
        evidence (item, antecedent, support, antecedent_support, consequent_support, is_partner) AS (
            SELECT p.partner, ARRAY[cart.item], p.support, p.item_support, p.partner_support, true
            FROM cart, LATERAL (
                SELECT * FROM fp_bought_together WHERE space = fp_offers.space AND item = cart.item OFFSET 0
            ) AS p
            WHERE p.confidence >= coalesce(fp_offers.min_confidence, 0)
{% if with_rules %}
            UNION ALL
            SELECT *, false FROM (
                SELECT consequent, antecedent, support, antecedent_support, consequent_support FROM fitting
                UNION ALL
                SELECT y.item, ARRAY[cart.item], y.support, kept.transactions, y.support
                FROM cart, LATERAL (
                    SELECT 1 FROM fp_frequent_items
                    WHERE space = fp_offers.space AND item = cart.item AND frequency = 1 OFFSET 0
                ) AS everywhere, LATERAL (
                    SELECT * FROM fp_frequent_items WHERE space = fp_offers.space AND everywhere IS NOT NULL OFFSET 0
                ) AS y
            ) AS rules
            WHERE support::float8 / antecedent_support >= coalesce(fp_offers.min_confidence, kept.min_confidence)
{% endif %}
        ),
        implied (item) AS MATERIALIZED (
            SELECT item FROM cart
            UNION ALL
            SELECT g.group_item FROM fp_groups g WHERE g.space = fp_offers.space AND g.item = ANY (items)
        ),
        measured AS (
            SELECT *, support::float8 / antecedent_support AS confidence,
                   (support * kept.transactions)::float8 / (antecedent_support * consequent_support) AS lift,
                   floor(
                       1e12::float8 * support / (antecedent_support + 5) * support / (antecedent_support + 5)
                       * CASE WHEN cardinality(items) > 1 THEN support::float8 / consequent_support ELSE 1 END
                   )::bigint AS weight
            FROM evidence e
            WHERE item NOT IN (SELECT item FROM implied)
              AND (NOT EXISTS (SELECT 1 FROM fp_groups WHERE space = fp_offers.space) OR NOT EXISTS (
                  SELECT 1 FROM fp_groups g
                  WHERE g.space = fp_offers.space AND g.item = e.item AND g.group_item = ANY (e.antecedent) OFFSET 0
              ))
        ),
        scored AS (
            SELECT *, row_number() OVER best_first AS place,
                   coalesce(sum(weight) FILTER (WHERE is_partner) OVER best_first, 0)
                   + coalesce(max(weight) FILTER (WHERE NOT is_partner) OVER best_first, 0) AS score
            FROM measured
            WINDOW best_first AS (
                PARTITION BY item COLLATE "C"
                ORDER BY confidence DESC, support DESC, cardinality(antecedent), antecedent COLLATE "C"
                ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
            )
        )
        SELECT item, antecedent, support, antecedent_support, consequent_support, confidence, lift,
               (SELECT l.label FROM fp_labels l WHERE l.space = fp_offers.space AND l.item = scored.item)
        FROM scored
        WHERE place = 1
        ORDER BY CASE WHEN kept.partners IS NULL THEN (lift >= 1)::int ELSE score END DESC,
                 confidence DESC, lift DESC, support DESC, cardinality(antecedent),
                 antecedent COLLATE "C", item COLLATE "C"
        LIMIT top;
{% endfor %}
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION fp_recommend(cart text[], top int DEFAULT 10, space text DEFAULT 'default')
RETURNS TABLE ({{ offer }})
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT
AS $$ BEGIN RETURN QUERY SELECT * FROM fp_offers(cart, top, space, NULL); END $$;
{% endif %}
