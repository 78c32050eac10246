{% macro ratio(above, below) %}CAST({{ above }} AS double precision) / NULLIF({{ below }}, 0){% endmacro %}

{# A range of the key lets SQLite read one space's rows alone. It would stop PostgreSQL scanning in parallel. #}
{% macro in_space(id, space_id) -%}
{% if dialect == "sqlite" -%}
{{ id }} BETWEEN s.space_id * {{ SPACE_IDS }} AND s.space_id * {{ SPACE_IDS }} + {{ SPACE_IDS - 1 }}
{%- else -%}
s.space_id = {{ space_id }}
{%- endif %}
{%- endmacro %}
