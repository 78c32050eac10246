{# The body of one table's trigger function. It queues the columns `queued` of a changed row, and a sync
   finds the baskets. A row with no key means "compare everything".

   Nothing may fail the application's write: not a renamed or retyped column, and not a queue that is gone,
   renamed or closed to us. The next sync notices all of these. The block with the handler writes nothing,
   so it takes no transaction id. #}
{% macro parts(row) %}{% for _ in queued %}{{ row }}_{{ loop.index }}{{ ", " if not loop.last }}{% endfor %}{% endmacro %}
{% macro enqueue(row) -%}
INSERT INTO {{ queue }} (queued_at, link, {{ queue_columns | join(", ") }})
        VALUES (date_part('epoch', clock_timestamp()), {{ "NULL" if link is none else link }}, {{ parts(row) }});
{%- endmacro %}
-- For columns of the types {{ types }}. A session keeps its plans until the function is replaced.
DECLARE
{% for _ in queued %}
    old_{{ loop.index }} text COLLATE "C";
    new_{{ loop.index }} text COLLATE "C";
{% endfor %}
    can_queue boolean;
    everything boolean := TG_OP = 'TRUNCATE';
BEGIN
    BEGIN
{% if watched %}
        IF TG_OP = 'UPDATE' THEN
            IF record_image_eq(ROW(OLD.{{ watched | join(", OLD.") }}), ROW(NEW.{{ watched | join(", NEW.") }})) THEN
                RETURN NULL;
            END IF;
        END IF;
{% endif %}
        can_queue := {{ is_open }};
        IF can_queue AND NOT everything THEN
{% for value in queued %}
            old_{{ loop.index }} := {{ value("OLD") }};
            new_{{ loop.index }} := {{ value("NEW") }};
{% endfor %}
        END IF;
    EXCEPTION WHEN OTHERS THEN
        everything := true;
        BEGIN
            can_queue := {{ is_open }};
        EXCEPTION WHEN OTHERS THEN
            can_queue := false;
        END;
    END;
    IF can_queue IS NOT TRUE THEN
        RETURN NULL;
    ELSIF everything THEN
        INSERT INTO {{ queue }} (queued_at) VALUES (date_part('epoch', clock_timestamp()));
        RETURN NULL;
    END IF;
    IF num_nulls({{ parts("new") }}) = 0 THEN
        {{ enqueue("new") }}
    END IF;
    IF num_nulls({{ parts("old") }}) = 0 AND ({{ parts("old") }}) IS DISTINCT FROM ({{ parts("new") }}) THEN
        {{ enqueue("old") }}
    END IF;
    RETURN NULL;
END
