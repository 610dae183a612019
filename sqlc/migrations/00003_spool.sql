-- +goose Up

-- A log of the keys that a capture has found changed. Keys are numbered from 1,
-- and whoever appends holds this row's lock, so the numbers are in commit order.
CREATE TABLE georefresh.spool (
    pipeline_id integer NOT NULL REFERENCES georefresh.pipeline ON DELETE CASCADE,
    name        text NOT NULL,
    head        bigint NOT NULL DEFAULT 0,
    -- The keys up to this one may be gone.
    released    bigint NOT NULL DEFAULT 0,
    -- How far the capture had read its source when it appended the last key.
    position    jsonb,
    PRIMARY KEY (pipeline_id, name)
);

-- The keys that end with the one numbered last. A row for each would cost more than the change.
CREATE TABLE georefresh.spool_chunk (
    pipeline_id integer NOT NULL,
    name        text NOT NULL,
    last        bigint NOT NULL,
    keys        text[] NOT NULL,
    changed_at  timestamptz NOT NULL,
    PRIMARY KEY (pipeline_id, name, last),
    FOREIGN KEY (pipeline_id, name) REFERENCES georefresh.spool ON DELETE CASCADE
);

-- Keys that are set aside, and have no numbers until they join the log.
CREATE TABLE georefresh.spool_parked (
    pipeline_id integer NOT NULL,
    name        text NOT NULL,
    tag         bigint NOT NULL,
    n           bigint GENERATED ALWAYS AS IDENTITY,
    keys        text[] NOT NULL,
    size        integer NOT NULL,
    changed_at  timestamptz NOT NULL,
    PRIMARY KEY (pipeline_id, name, tag, n),
    FOREIGN KEY (pipeline_id, name) REFERENCES georefresh.spool ON DELETE CASCADE
);
