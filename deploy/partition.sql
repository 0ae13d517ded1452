-- Split the two large tables into 16 partitions each, which may then go to their own tablespaces.
-- Stop the service first. This is one statement, so it changes all or nothing.
DO $$
DECLARE
    name text;
    key text;
BEGIN
    FOR name, key IN VALUES ('postings', 'shard'), ('blocks', 'channel') LOOP
        EXECUTE format('ALTER TABLE %I RENAME TO whole', name);
        EXECUTE format(
            'CREATE TABLE %I (LIKE whole INCLUDING ALL) PARTITION BY HASH (collection, %I)', name, key
        );
        FOR part IN 0..15 LOOP
            EXECUTE format(
                'CREATE TABLE %I PARTITION OF %I FOR VALUES WITH (MODULUS 16, REMAINDER %s)',
                name || '_' || part, name, part
            );
        END LOOP;
        EXECUTE format('INSERT INTO %I SELECT * FROM whole', name);
        DROP TABLE whole;
    END LOOP;
END $$;
