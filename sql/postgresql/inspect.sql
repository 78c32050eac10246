-- One row for each table that $1 names and each table under it, with all that changes when rows can
-- come or go without a trigger firing.
WITH RECURSIVE family (number, oid, depth, is_leaving) AS (
    SELECT number, to_regclass(name)::oid, 0, false FROM unnest($1::text[]) WITH ORDINALITY AS given (name, number)
    UNION ALL
    SELECT number, inhrelid, depth + 1, is_leaving OR inhdetachpending
    FROM pg_inherits JOIN family ON inhparent = family.oid
)
SELECT number - 1, c.oid::bigint, n.nspname::text, c.relname::text, c.relkind::text,
       c.relispartition AND depth > 0,
       concat_ws(' ', c.oid, c.relfilenode, c.relrowsecurity, is_leaving,
                 -- A crash empties an unlogged table in place, and resets the statistics.
                 CASE c.relpersistence WHEN 'u' THEN (SELECT stats_reset FROM pg_stat_bgwriter) END,
                 -- While a partitioned table has another name, its triggers queue nothing.
                 CASE c.relkind WHEN 'p' THEN (SELECT concat(t.xmin, ':', n.xmin) FROM pg_type t WHERE t.oid = c.reltype) END),
       c.relpersistence = 'u',
       -- Of every column, since a condition may read any.
       (SELECT json_agg(json_build_array(
                   attnum, attname, atttypid, format_type(base.oid, -1), base.typtype, base.typcategory,
                   CASE WHEN NOT collisdeterministic THEN (pg_identify_object('pg_collation'::regclass, attcollation, 0)).identity END,
                   coalesce(pg_get_expr(adbin, adrelid), ''), attgenerated,
                   -- Renaming an enum's label rewrites no row.
                   (SELECT json_agg(json_build_array(enumtypid, enumlabel) ORDER BY oid) FROM pg_enum WHERE enumtypid = ANY (base.parts))
               ) ORDER BY attnum)
        FROM pg_attribute
        LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
        LEFT JOIN pg_collation ON pg_collation.oid = attcollation
        CROSS JOIN LATERAL (
            -- Through domains to the type itself, and on to its elements.
            WITH RECURSIVE under (oid, typtype, typcategory, next, step) AS (
                SELECT oid, typtype, typcategory, greatest(typbasetype, typelem), 0 FROM pg_type WHERE oid = atttypid
                UNION ALL
                SELECT t.*, step + 1 FROM under, LATERAL (
                    SELECT oid, typtype, typcategory, greatest(typbasetype, typelem) FROM pg_type WHERE oid = next OFFSET 0
                ) AS t
            )
            SELECT oid, typtype, typcategory, ARRAY(SELECT oid FROM under WHERE typtype = 'e') AS parts
            FROM under WHERE typtype <> 'd' ORDER BY step LIMIT 1
        ) AS base
        WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
       (SELECT json_agg(json_build_array((indkey::int2[])[:indnkeyatts - 1], indisunique))
        FROM pg_index WHERE indrelid = c.oid AND indisvalid AND indpred IS NULL)
FROM family
CROSS JOIN LATERAL (SELECT * FROM pg_class WHERE oid = family.oid OFFSET 0) AS c
JOIN pg_namespace n ON n.oid = c.relnamespace
ORDER BY number, depth, c.oid
