{# The copy's keys follow the type of the source's. The next sync compares everything: it refills the
   two emptied tables, and removes a basket whose old key is no integer and so gets a stand-in. #}
{% for table in ["fpstore_waiting", "fpstore_set_aside"] %}
DELETE FROM {{ table }};

ALTER TABLE {{ table }} ALTER basket TYPE {{ key_type }} USING basket::{{ key_type }};

{% endfor %}
ALTER TABLE fpstore_baskets ALTER basket TYPE {{ key_type }} USING
{% if key_type == "bigint" %}
CASE WHEN basket ~ '^(0|-?[1-9][0-9]{0,17})$' THEN basket::bigint ELSE basket_id - 9223372036854775807 END;
{% else %}
basket::text;
{% endif %}
