-- +goose NO TRANSACTION
-- +goose Up

-- Builds the index that 00008 has left out on a large table, beside the batches that write to it.
-- A build that was interrupted leaves it invalid.

-- +goose StatementBegin
DO $$ BEGIN
    IF EXISTS (SELECT FROM pg_index WHERE indexrelid = to_regclass('georefresh.version_by_key') AND NOT indisvalid) THEN
        SET LOCAL lock_timeout = '300ms';
        DROP INDEX georefresh.version_by_key;
    END IF;
END $$;
-- +goose StatementEnd

CREATE INDEX CONCURRENTLY IF NOT EXISTS version_by_key ON georefresh.version (hashtextextended(key, pipeline_id), batch);
