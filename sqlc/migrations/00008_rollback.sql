-- +goose Up

-- A pipeline's latest rollback. It is under way for as long as its backlog exists.
CREATE TABLE georefresh.rollback (
    pipeline_id integer PRIMARY KEY REFERENCES georefresh.pipeline ON DELETE CASCADE,
    run         text NOT NULL,
    backlog     bigint NOT NULL,
    to_batch    bigint NOT NULL,
    -- The batches whose states it passes through, the last of them to_batch, and the one that it is making for.
    stops       bigint[] NOT NULL,
    aim         bigint NOT NULL,
    -- How many keys other rows were in the way of, in the last round towards that stop.
    blocked     bigint,
    done        boolean NOT NULL DEFAULT false
);

-- A key that was undone or is retried. The next refresh reads it with its own changes, deletes included.
ALTER TABLE georefresh.queue ADD revisit boolean NOT NULL DEFAULT false;
CREATE INDEX ON georefresh.queue (pipeline_id, left(key, 400)) WHERE revisit;

-- Finds one key's versions. A hash fits a key of any length, and is cheaper to write than text.
-- On a large table, 00012 builds it concurrently. That waits for every old transaction, which a first run must not.
-- +goose StatementBegin
DO $$ BEGIN
    IF pg_relation_size('georefresh.version') < 1024 * 1024 THEN
        CREATE INDEX version_by_key ON georefresh.version (hashtextextended(key, pipeline_id), batch);
    END IF;
END $$;
-- +goose StatementEnd

CREATE INDEX ON georefresh.batch (pipeline_id, number) WHERE kind = 'load';
