{% macro ratio(above, below) %}CAST({{ above }} AS double precision) / NULLIF({{ below }}, 0){% endmacro %}

{# A range of the key lets SQLite read one space's rows alone. It would stop PostgreSQL scanning in parallel. #}
{% macro in_space(id, space_id) -%}
{% if dialect == "sqlite" -%}
{{ id }} BETWEEN s.space_id * {{ SPACE_IDS }} AND s.space_id * {{ SPACE_IDS }} + {{ SPACE_IDS - 1 }}
{%- else -%}
s.space_id = {{ space_id }}
{%- endif %}
{%- endmacro %}

{# An itemset as "Rye loaf + milk"; NULL where nothing has a label. It is computed only if it is selected. #}
{% macro labels_of(items, hierarchy) -%}
{% from dialect ~ "/macros.sql" import each_item %}
CASE WHEN EXISTS (SELECT 1 FROM fpstore_labels) THEN (
    SELECT {{ "group_concat" if dialect == "sqlite" else "string_agg" }}(coalesce(
        (SELECT label FROM fpstore_labels l WHERE l.hierarchy = {{ hierarchy }} AND l.item = member.value), member.value
    ), ' + ')
    FROM {{ each_item(items) }}
) END
{%- endmacro %}
