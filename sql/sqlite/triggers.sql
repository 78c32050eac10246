{# The triggers on one table. They queue the columns `queued` of a changed row, and a sync finds the baskets.
   A row with no key means "compare everything". #}
{% set now = "(julianday('now') - 2440587.5) * 86400" %}
{% set queue = "INSERT INTO fpstore_queue (queued_at, " ~ ("link, " if link is not none else "") ~ queue_columns | join(", ") ~ ")" %}
{% set start = now ~ (", " ~ link if link is not none else "") %}
{% macro each(row, columns, after="") %}{{ row }}{{ columns | join(after ~ ", " ~ row) }}{{ after }}{% endmacro %}
{% macro has_key(row) %}{{ row }}{{ queued | join(" IS NOT NULL AND " ~ row) }} IS NOT NULL{% endmacro %}
{% macro differ(one, other, columns) %}({{ each(one, columns) }}) IS NOT ({{ each(other, columns, " COLLATE BINARY") }}){% endmacro %}
{# In a column that converts nothing, 1 and 1.0 are equal but give different items. #}
{% macro exactly(row, column) -%}
{{ row }}.{{ quoted(column.name) }} COLLATE BINARY{{ ", typeof(" ~ row ~ "." ~ quoted(column.name) ~ ")" if column.type == "BLOB" }}
{%- endmacro %}

CREATE TRIGGER {{ prefix }}_insert AFTER INSERT ON {{ table }} WHEN {{ has_key("NEW.") }} BEGIN
    {{ queue }} VALUES ({{ start }}, {{ each("NEW.", queued) }});
END;

CREATE TRIGGER {{ prefix }}_delete AFTER DELETE ON {{ table }} WHEN {{ has_key("OLD.") }} BEGIN
    {{ queue }} VALUES ({{ start }}, {{ each("OLD.", queued) }});
END;

CREATE TRIGGER {{ prefix }}_update AFTER UPDATE ON {{ table }}
{% if watched %}
WHEN ({% for column in watched %}{{ exactly("OLD", column) }}{{ ", " if not loop.last }}{% endfor %})
    IS NOT ({% for column in watched %}{{ exactly("NEW", column) }}{{ ", " if not loop.last }}{% endfor %})
{% endif %}
BEGIN
    {{ queue }} SELECT {{ start }}, {{ each("OLD.", queued) }} WHERE {{ has_key("OLD.") }};
    {{ queue }} SELECT {{ start }}, {{ each("NEW.", queued) }}
    WHERE {{ has_key("NEW.") }} AND {{ differ("OLD.", "NEW.", queued) }};
END;

{% if evicting %}
CREATE TRIGGER {{ prefix }}_evict AFTER UPDATE OF {{ evicting | join(", ") }} ON {{ table }} WHEN {{ has_key("NEW.") }} BEGIN
    {{ queue }} VALUES ({{ start }}, {{ each("NEW.", queued) }});
END;

{% endif %}
{% for event, keys in conflicts.items() %}
{% for key in keys %}
CREATE TRIGGER {{ prefix }}_before_{{ event | lower }}{{ loop.index }} BEFORE {{ event }} ON {{ table }}
{% if key.guard %}
WHEN {% for column in key.equal | sort if column not in defaulted and not inputs %}NEW.{{ quoted(column) }} IS NOT NULL AND {% endfor %}{{ key.guard }}
{% endif %}
BEGIN
    {{ queue }} SELECT {{ start }}, {{ each("", queued) }} FROM {{ table }}
    WHERE {{ key.conflict }} AND {{ has_key("") }}
    AND {{ differ("", "NEW.", queued) if event == "INSERT" else differ("", "OLD.", identity) }};
{% for column in defaulted if column in key.columns or column in inputs %}
    INSERT INTO fpstore_queue (queued_at) SELECT {{ now }} WHERE NEW.{{ quoted(column) }} IS NULL;
{% endfor %}
{# An UPDATE computes NEW's generated columns from only those columns that it sets or a trigger names. #}
{% if inputs and event == "UPDATE" %}
    SELECT {% for column in inputs %}NEW.{{ quoted(column) }}{{ ", " if not loop.last }}{% endfor %};
{% endif %}
END;

{% endfor %}
{% endfor %}
