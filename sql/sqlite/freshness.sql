{# What fp_status says of the queue and the triggers. It names none of the user's tables, so it blocks no migration. #}
{% macro queue_age() -%}
(SELECT max((julianday('now') - 2440587.5) * 86400 - min(queued_at), 0.0) FROM fpstore_queue)
{%- endmacro %}

{# A new unique index lets REPLACE evict rows unseen. #}
{% macro triggers() -%}
(SELECT CASE WHEN count(*) > 0 AND min(copies) = 2 THEN 'ok' ELSE 'broken' END FROM (
    SELECT count(*) AS copies FROM (
        SELECT name, definition FROM fpstore_triggers
        UNION ALL
        SELECT name, sql FROM sqlite_master
        WHERE type = 'trigger' AND substr(name, 1, 8) = 'fpstore_'
           OR substr(sql, 1, 13) = 'CREATE UNIQUE' AND tbl_name IN (SELECT table_name FROM fpstore_triggers)
    ) GROUP BY name, definition
))
{%- endmacro %}
