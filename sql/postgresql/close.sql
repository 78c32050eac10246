{# Takes back what default privileges gave on our objects: all but SELECT, and SELECT too where it would show
   rows that the role cannot read in the source. Roles that default privileges do not name are left alone. #}
DO {{ quote }}
DECLARE
    sources regclass[] := ARRAY[{{ sources | join(", ") }}]::regclass[];
    has_row_security boolean := EXISTS (SELECT FROM pg_class WHERE oid = ANY (sources) AND relrowsecurity);
    given record;
BEGIN
    FOR given IN
        SELECT c.oid::regclass AS object, acl.privilege_type,
               CASE acl.grantee WHEN 0 THEN 'PUBLIC' ELSE acl.grantee::regrole::text END AS role
        FROM pg_class c
        CROSS JOIN aclexplode(c.relacl) AS acl
        LEFT JOIN pg_roles r ON r.oid = acl.grantee
        WHERE c.relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = 'fpstore_store'::regclass)
          AND (c.relkind = 'r' AND c.relname LIKE 'fpstore#_%' ESCAPE '#'
               OR c.relkind = 'v' AND c.relname = ANY (ARRAY[{{ views | join(", ") }}]::name[]))
          AND acl.grantee <> c.relowner
          AND EXISTS (
              SELECT FROM pg_default_acl d CROSS JOIN aclexplode(d.defaclacl) AS usual
              WHERE d.defaclobjtype = 'r' AND d.defaclnamespace IN (0, c.relnamespace)
                AND usual.grantee = acl.grantee AND usual.privilege_type = acl.privilege_type
          )
          AND (acl.privilege_type <> 'SELECT' OR (c.relkind = 'r' OR has_row_security) AND EXISTS (
              SELECT FROM pg_class s
              WHERE s.oid = ANY (sources) AND NOT (
                  has_table_privilege(coalesce(r.rolname, 'public'), s.oid, 'SELECT')
                  AND (NOT s.relrowsecurity OR coalesce(r.rolbypassrls OR r.rolsuper, false))
              )
          ))
    LOOP
        EXECUTE format('REVOKE %s ON %s FROM %s CASCADE', given.privilege_type, given.object, given.role);
    END LOOP;
END
{{ quote }};
