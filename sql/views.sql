{# The public views, for both databases. None reads the source table, so none can block its migrations. #}
{% from dialect ~ "/macros.sql" import count, each_item %}

{% macro ratio(above, below) %}CAST({{ above }} AS double precision) / NULLIF({{ below }}, 0){% endmacro %}

{# A range of the key lets SQLite read one space's rows alone. It would stop PostgreSQL scanning in parallel. #}
{% macro in_space(id, space_id) -%}
{% if dialect == "sqlite" -%}
{{ id }} BETWEEN s.space_id * {{ SPACE_IDS }} AND s.space_id * {{ SPACE_IDS }} + {{ SPACE_IDS - 1 }}
{%- else -%}
s.space_id = {{ space_id }}
{%- endif %}
{%- endmacro %}

CREATE VIEW fp_status AS
SELECT s.name AS space, s.version, s.transactions, s.min_support, s.min_count, s.classes,
       (SELECT count(*) FROM fpstore_queue) AS pending, s.synced_at,
       {{ ratio("s.confidence_numerator", "s.confidence_denominator") }} AS min_confidence,
       (SELECT count(*) FROM fpstore_set_aside a WHERE a.space_id = s.space_id) AS set_aside,
       (SELECT last_error FROM fpstore_store) AS last_error
FROM fpstore_spaces s;

CREATE VIEW fp_classes AS
SELECT space, class_id, items, size, support, {{ ratio("support", "transactions") }} AS frequency
FROM (
    SELECT s.name AS space, c.class_id, c.items, c.size, s.transactions, {{ count("p", "c.class_id") }} AS support
    FROM fpstore_classes c
    JOIN fpstore_spaces s ON {{ in_space("c.class_id", "c.space_id") }}
    JOIN fpstore_class_counts p ON p.page = c.class_id / {{ PAGE }}
) AS counted;

CREATE VIEW fp_class_items AS
SELECT s.name AS space, c.class_id, member.value AS item
FROM fpstore_classes c
JOIN fpstore_spaces s ON {{ in_space("c.class_id", "c.space_id") }}
CROSS JOIN {{ each_item("c.items") }};

{# A closed pattern that is its own generator has no row among the generators. #}
CREATE VIEW fp_generators AS
SELECT c.space, c.class_id, coalesce(g.items, c.items) AS items, coalesce(g.size, c.size) AS size, c.support
FROM fp_classes c
LEFT JOIN fpstore_generators g ON g.class_id = c.class_id;

CREATE VIEW fp_border AS
SELECT s.name AS space, b.items, b.size, {{ count("p", "b.border_id") }} AS support
FROM fpstore_border b
JOIN fpstore_spaces s ON {{ in_space("b.border_id", "b.space_id") }}
JOIN fpstore_border_counts p ON p.page = b.border_id / {{ PAGE }};

{# Rule rows hold no counts, so neither a new N nor a new confidence rewrites one. #}
CREATE VIEW fp_rules AS
SELECT space, antecedent, consequent, support, antecedent_support, consequent_support,
       {{ ratio("support", "antecedent_support") }} AS confidence,
       {{ ratio("support * n", "antecedent_support * consequent_support") }} AS lift,
       {{ ratio("support * n - antecedent_support * consequent_support", "n * n") }} AS leverage,
       {{ ratio("antecedent_support * (n - consequent_support)", "n * (antecedent_support - support)") }} AS conviction
FROM (
    SELECT s.name AS space, r.antecedent, i.item AS consequent, s.transactions AS n,
           s.confidence_numerator, s.confidence_denominator,
           {{ count("whole", "r.class_id") }} AS support,
           {{ count("x", "r.antecedent_class_id") }} AS antecedent_support,
           {{ count("y", "r.item_id") }} AS consequent_support
    FROM fpstore_rules r
    JOIN fpstore_spaces s ON {{ in_space("r.class_id", "r.class_id / " ~ SPACE_IDS) }}
    JOIN fpstore_class_counts whole ON whole.page = r.class_id / {{ PAGE }}
    JOIN fpstore_class_counts x ON x.page = r.antecedent_class_id / {{ PAGE }}
    JOIN fpstore_item_counts y ON y.page = (r.class_id / {{ SPACE_IDS }} * {{ SPACE_IDS }} + r.item_id) / {{ PAGE }}
    JOIN fpstore_items i ON i.item_id = r.item_id
) AS counted
WHERE support * confidence_denominator >= antecedent_support * confidence_numerator;

CREATE VIEW fp_runs AS
SELECT s.name AS space, r.version, r.finished_at, r.inserted, r.deleted, r.transactions, r.min_count, r.seconds
FROM fpstore_runs r
JOIN fpstore_spaces s ON s.space_id = r.space_id;

{# A class's row records its own birth, and moves to fpstore_retired with it. #}
CREATE VIEW fp_changes AS
SELECT s.name AS space, e.version,
       CASE e.code {% for change, _ in CHANGE_CODES %}WHEN {{ loop.index0 }} THEN '{{ change }}' {% endfor %}END AS change,
       e.items, e.old_support, e.new_support,
       CASE e.code {% for _, cause in CHANGE_CODES %}WHEN {{ loop.index0 }} THEN '{{ cause }}' {% endfor %}END AS cause
FROM (
    SELECT space_id, born AS version, born_as AS code, items,
           born_old_support AS old_support, born_new_support AS new_support
    FROM fpstore_classes
    UNION ALL
    SELECT space_id, born, born_as, items, born_old_support, born_new_support FROM fpstore_retired
    UNION ALL
    SELECT space_id, version, retired_as, items, old_support, new_support FROM fpstore_retired
) AS e
JOIN fpstore_runs r ON r.space_id = e.space_id AND r.version = e.version
JOIN fpstore_spaces s ON s.space_id = e.space_id;

CREATE VIEW fp_set_aside AS
SELECT s.name AS space, a.basket, a.reason
FROM fpstore_set_aside a
JOIN fpstore_spaces s ON s.space_id = a.space_id;

CREATE VIEW fp_labels AS
SELECT s.name AS space, l.item, l.label
FROM fpstore_labels l
CROSS JOIN fpstore_spaces s;
