-- +goose Up

-- What a file, a topic or a push has delivered. It stands in for the source's table.
CREATE TABLE georefresh.inbox (
    pipeline_id integer PRIMARY KEY REFERENCES georefresh.pipeline ON DELETE CASCADE,
    -- Tells it from an earlier inbox of the pipeline, which had other keys.
    edition     bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    -- Its columns and its key.
    shape       jsonb NOT NULL,
    position    jsonb,
    -- Rises with each delivery, so that two workers cannot both take one.
    turn        bigint NOT NULL DEFAULT 0,
    last_seq    bigint NOT NULL DEFAULT 0,
    -- Why the origin cannot go on from the position, if it cannot.
    gap         text NOT NULL DEFAULT ''
);

-- The latest record for each key. Its values are in the order of the inbox's columns.
CREATE TABLE georefresh.inbox_row (
    pipeline_id integer NOT NULL,
    -- Deliveries take turns, so these are in commit order.
    seq         bigint NOT NULL,
    digest      bigint NOT NULL,
    taken_at    timestamptz NOT NULL DEFAULT now(),
    size        integer NOT NULL,
    vertices    integer,
    gone        boolean NOT NULL,
    keyless     boolean NOT NULL,
    -- An older event has come since the row was written, as when a topic is read again.
    replayed    boolean NOT NULL,
    key         text COLLATE "C" NOT NULL,
    version     text NOT NULL,
    vals        text[],
    geom        bytea,
    problem     text,
    raw         text,
    PRIMARY KEY (pipeline_id, key)
);
ALTER TABLE georefresh.inbox_row ALTER geom SET STORAGE EXTERNAL;
CREATE INDEX ON georefresh.inbox_row (pipeline_id, seq);
CREATE INDEX ON georefresh.inbox_row (pipeline_id, taken_at) WHERE gone OR keyless;
