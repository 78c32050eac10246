{# The keys of baskets that are set aside follow the type of the source's. The next sync finds them again. #}
DELETE FROM fpstore_set_aside;

ALTER TABLE fpstore_set_aside ALTER basket TYPE {{ key_type }} USING basket::{{ key_type }};
