-- Statistics say that a pipeline which they have not seen has one row. The planner then reads all that
-- pipeline's rows for each key, so a first delivery takes quadratic time. With none, it goes by the key.

-- +goose Up

-- +goose StatementBegin
DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY ARRAY['inbox_row', 'inbox_part', 'dead_letter', 'late_arrival', 'queue', 'digest'] LOOP
        BEGIN
            EXECUTE format('ALTER TABLE georefresh.%I ALTER pipeline_id SET STATISTICS 0', name);
            -- Only this takes away those that have been gathered. It rewrites no row.
            IF EXISTS (SELECT FROM pg_stats s WHERE (s.schemaname, s.tablename, s.attname) = ('georefresh', name, 'pipeline_id')) THEN
                EXECUTE format('ALTER TABLE georefresh.%I ALTER pipeline_id TYPE integer', name);
            END IF;
        EXCEPTION WHEN feature_not_supported THEN
            NULL; -- a user's view reads the column, so it keeps its statistics, and they stay up to date
        END;
    END LOOP;
END $$;
-- +goose StatementEnd
