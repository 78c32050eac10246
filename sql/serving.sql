{# The views that serve rules and offers, for both databases. #}
{% from dialect ~ "/macros.sql" import count, each_item %}
{% from "macros.sql" import in_space, ratio with context %}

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
