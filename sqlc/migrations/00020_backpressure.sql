-- +goose Up

-- The mode of backpressure that is in force, or ''; since when, and why; and all the reports ever shed.
ALTER TABLE georefresh.pipeline
    ADD pressure text NOT NULL DEFAULT '',
    ADD pressure_since timestamptz,
    ADD pressure_cause text NOT NULL DEFAULT '',
    ADD shed bigint NOT NULL DEFAULT 0;

ALTER TABLE georefresh.batch ADD shed bigint NOT NULL DEFAULT 0;

-- Both kinds of key wait until the lag has recovered: one whose row is in the target and yet
-- to be snapped, and, with its track and time, a report that may be where that track ends.
ALTER TABLE georefresh.queue
    ADD unsnapped boolean NOT NULL DEFAULT false,
    ADD track text,
    ADD reported_at timestamptz;
CREATE INDEX ON georefresh.queue (pipeline_id, left(track, 400), reported_at) WHERE track IS NOT NULL;

CREATE VIEW georefresh.unsnapped AS
SELECT p.name AS pipeline, q.key::text[] AS key
FROM georefresh.queue q JOIN georefresh.pipeline p ON p.id = q.pipeline_id
WHERE q.unsnapped;

-- What a batch has shed, for a verification to tell from loss. Past the
-- retention, a pipeline's rows are folded into one, with batch 0 and no keys.
CREATE TABLE georefresh.shedding (
    pipeline_id integer NOT NULL REFERENCES georefresh.pipeline ON DELETE CASCADE,
    batch       bigint NOT NULL,
    track       text[] NOT NULL,
    every       interval NOT NULL,
    -- The times of the first and the last report, and a hash of each one's key.
    earliest    timestamptz NOT NULL,
    latest      timestamptz NOT NULL,
    keys        bigint[],
    shed_at     timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (pipeline_id, batch)
);
ALTER TABLE georefresh.shedding ALTER keys SET STORAGE EXTERNAL;
