-- One row for each of fpstore's trigger functions in the schema $1, with the triggers that call it.
SELECT p.oid::bigint, p.proname::text, p.prosrc, p.proowner::regrole::text, pg_has_role(p.proowner, 'USAGE'),
       coalesce(has_table_privilege(p.proowner, q.oid, 'INSERT') AND has_schema_privilege(p.proowner, n.oid, 'USAGE'), false),
       ARRAY(SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
             FROM aclexplode(coalesce(p.proacl, acldefault('f', p.proowner))) WHERE grantee <> p.proowner),
       -- While the queue had another name or owner, the function queued nothing.
       concat_ws(' ', p.oid, p.xmin, n.xmin, q.oid, q.xmin),
       coalesce((SELECT json_agg(json_build_array(
                            tgrelid::bigint, (pg_identify_object('pg_class'::regclass, tgrelid, 0)).identity, tgname,
                            tgenabled = 'A', tgparentid <> 0, concat(t.oid, ':', t.xmin)) ORDER BY t.oid)
                 FROM pg_trigger t WHERE tgfoid = p.oid), '[]')
FROM pg_namespace n
JOIN pg_proc p ON p.pronamespace = n.oid AND p.proname BETWEEN 'fpstore_enqueue' AND 'fpstore_enqueue_z'
LEFT JOIN pg_class q ON (q.relnamespace, q.relname) = (n.oid, 'fpstore_queue')
WHERE n.nspname = $1
ORDER BY 2
