{# A page holds PAGE counts as 32-bit little-endian integers. #}
{% macro count(page, id) -%}
(
{%- for byte in range(4) -%}
  {{ " + " if byte }}get_byte({{ page }}.counts, CAST({{ id }} & {{ PAGE - 1 }} AS integer) * 4 + {{ byte }}) * {{ 256 ** byte }}
{%- endfor -%}
)::bigint
{%- endmacro %}

{% macro each_item(items) %}unnest({{ items }}) AS member (value){% endmacro %}
