{# A page holds PAGE counts as digits of one width, which plain SQL can read. #}
{% macro count(page, id) -%}
CAST(substr({{ page }}.counts, {{ id }} % {{ PAGE }} * (length({{ page }}.counts) / {{ PAGE }}) + 1, length({{ page }}.counts) / {{ PAGE }}) AS INTEGER)
{%- endmacro %}

{% macro each_item(items) %}json_each({{ items }}) AS member{% endmacro %}
