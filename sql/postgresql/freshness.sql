{# What fp_status says of the queue and the triggers. It reads only the catalogue, and names none of the
   user's tables, so it blocks no migration and needs no grant on them. #}
{% macro queue_age() -%}
(SELECT greatest(date_part('epoch', clock_timestamp()) - min(queued_at), 0) FROM fpstore_queue HAVING count(*) > 0)
{%- endmacro %}

{% macro triggers() -%}
(WITH RECURSIVE family (oid, name, definition) AS (
    SELECT c.oid, t.name, t.definition
    FROM fpstore_triggers t
    LEFT JOIN pg_namespace n ON n.nspname = (parse_ident(t.table_name))[1]::name
    LEFT JOIN pg_class c ON (c.relnamespace, c.relname) = (n.oid, (parse_ident(t.table_name))[2]::name)
    UNION ALL
    SELECT inhrelid, name, definition FROM family JOIN pg_inherits ON inhparent = family.oid
    JOIN pg_class c ON c.oid = inhrelid
    WHERE NOT (c.relispartition AND starts_with(name, 'fpstore_truncate'))
)
SELECT CASE WHEN bool_and(CASE definition
    WHEN 'column' THEN EXISTS (SELECT FROM pg_attribute WHERE attrelid = family.oid AND attname = name::name)
    ELSE EXISTS (
        SELECT FROM pg_trigger
        JOIN pg_proc p ON p.oid = tgfoid
        JOIN pg_namespace n ON n.oid = pronamespace
        JOIN pg_class c ON c.oid = tgrelid
        WHERE tgrelid = family.oid AND tgname = name::name AND tgenabled = 'A' AND relkind IN ('r', 'p')
          AND nspname || ' ' || prosrc = definition AND has_table_privilege(proowner, 'fpstore_queue'::regclass, 'INSERT')
    ) END) THEN 'ok' ELSE 'broken' END FROM family)
{%- endmacro %}
