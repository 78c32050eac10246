{# The public views, for both databases. None reads the source table, so none can block its migrations. #}
{% from dialect ~ "/macros.sql" import count, each_item %}
{% from dialect ~ "/freshness.sql" import queue_age, triggers %}
{% from "macros.sql" import in_space, labels_of, ratio with context %}

CREATE VIEW fp_status AS
SELECT s.name AS space, s.version, s.transactions, s.min_support, s.min_count, s.classes,
       (SELECT count(*) FROM fpstore_queue) AS pending,
       CASE WHEN s.last_error IS NULL THEN h.synced_at ELSE s.stopped_at END AS synced_at,
       {{ ratio("s.confidence_numerator", "s.confidence_denominator") }} AS min_confidence,
       (SELECT count(*) FROM fpstore_set_aside a WHERE a.space_id = s.space_id) AS set_aside,
       coalesce(s.last_error, h.last_error) AS last_error, s.partners, s.max_size,
       {{ queue_age() }} AS queue_age, {{ triggers() }} AS triggers
FROM fpstore_spaces s
CROSS JOIN fpstore_store h;

CREATE VIEW fp_classes AS
SELECT space, class_id, items, size, support, {{ ratio("support", "transactions") }} AS frequency,
       {{ labels_of("counted.items", "counted.hierarchy") }} AS items_labels
FROM (
    SELECT s.name AS space, s.hierarchy, c.class_id, c.items, c.size, s.transactions,
           {{ count("p", "c.class_id") }} AS support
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
SELECT s.name AS space, b.items, b.size, {{ count("p", "b.border_id") }} AS support,
       {{ labels_of("b.items", "s.hierarchy") }} AS items_labels
FROM fpstore_border b
JOIN fpstore_spaces s ON {{ in_space("b.border_id", "b.space_id") }}
JOIN fpstore_border_counts p ON p.page = b.border_id / {{ PAGE }};

CREATE VIEW fp_runs AS
SELECT s.name AS space, r.version, r.finished_at, r.inserted, r.deleted, r.transactions, r.min_count, r.seconds
FROM fpstore_runs r
JOIN fpstore_spaces s ON s.space_id = r.space_id;

{# A class's row records its own birth, and moves to fpstore_retired with it. #}
CREATE VIEW fp_changes AS
SELECT s.name AS space, e.version,
       CASE e.code {% for change, _ in CHANGE_CODES %}WHEN {{ loop.index0 }} THEN '{{ change }}' {% endfor %}END AS change,
       e.items, e.old_support, e.new_support,
       CASE e.code {% for _, cause in CHANGE_CODES %}WHEN {{ loop.index0 }} THEN '{{ cause }}' {% endfor %}END AS cause,
       {{ labels_of("e.items", "s.hierarchy") }} AS items_labels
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
JOIN fpstore_spaces s ON s.hierarchy = l.hierarchy;
