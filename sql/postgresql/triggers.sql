{# Triggers queue only the basket's key; a sync reads the basket. A NULL key means "compare everything".
   SECURITY DEFINER spares writers any grant. A renamed or retyped key column must not fail their
   writes, hence the handler; it writes nothing, so it takes no transaction id. #}
CREATE OR REPLACE FUNCTION {{ schema }}.fpstore_enqueue() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $fpstore$
DECLARE
    old_key text COLLATE "C";
    new_key text COLLATE "C";
    everything boolean := TG_OP = 'TRUNCATE';
BEGIN
    IF NOT everything THEN
        BEGIN
            old_key := OLD.{{ key }}::text;
            new_key := NEW.{{ key }}::text;
        EXCEPTION WHEN OTHERS THEN
            everything := true;
        END;
    END IF;
    IF everything OR new_key IS NOT NULL THEN
        INSERT INTO {{ schema }}.fpstore_queue VALUES (new_key, date_part('epoch', clock_timestamp()));
    END IF;
    IF old_key IS NOT NULL AND old_key IS DISTINCT FROM new_key THEN
        INSERT INTO {{ schema }}.fpstore_queue VALUES (old_key, date_part('epoch', clock_timestamp()));
    END IF;
    RETURN NULL;
END
$fpstore$;

REVOKE ALL ON FUNCTION {{ schema }}.fpstore_enqueue() FROM PUBLIC;

{# Row triggers reach partitions, and ALWAYS makes them fire under logical replication too. #}
{% for table in tables %}
CREATE OR REPLACE TRIGGER {{ rows_trigger }} AFTER INSERT OR UPDATE OR DELETE ON {{ table }}
FOR EACH ROW EXECUTE FUNCTION {{ schema }}.fpstore_enqueue();

CREATE OR REPLACE TRIGGER {{ truncate_trigger }} AFTER TRUNCATE ON {{ table }}
FOR EACH STATEMENT EXECUTE FUNCTION {{ schema }}.fpstore_enqueue();

ALTER TABLE {{ table }} ENABLE ALWAYS TRIGGER {{ rows_trigger }}, ENABLE ALWAYS TRIGGER {{ truncate_trigger }};

{% endfor %}
{% for partition in partitions %}
ALTER TABLE {{ partition }} ENABLE ALWAYS TRIGGER {{ rows_trigger }};

{% endfor %}
