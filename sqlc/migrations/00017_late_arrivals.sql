-- +goose Up

-- A new row that is dated too far from its arrival. Apply keeps the keys unique.
CREATE TABLE georefresh.late_arrival (
    id          bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    pipeline_id integer NOT NULL REFERENCES georefresh.pipeline ON DELETE CASCADE,
    key         text NOT NULL,
    -- The value of its time column. One without a time zone is read as UTC.
    dated       timestamptz NOT NULL,
    reason      text NOT NULL, -- old, ahead or past_keep
    standing    text NOT NULL DEFAULT 'waiting' CHECK (standing IN ('waiting', 'admitted', 'dropped')),
    -- The row as the target would have it. One that was bound for the slow path has no shape yet, and no hash.
    active      boolean,
    payload     jsonb,
    geom        bytea,
    hash        bigint,
    batch       bigint NOT NULL,
    arrived_at  timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON georefresh.late_arrival (pipeline_id, left(key, 400));
CREATE INDEX ON georefresh.late_arrival (pipeline_id, dated);

-- The rows that a batch made late arrivals of, and those that it left out as past the target's retention.
ALTER TABLE georefresh.batch ADD late bigint NOT NULL DEFAULT 0, ADD past_keep bigint NOT NULL DEFAULT 0;

CREATE INDEX ON georefresh.batch (pipeline_id, number) WHERE kind = 'retention';

-- The settings in force that delete the target's rows for good, and when the file that they come from was written.
ALTER TABLE georefresh.pipeline
    ADD keep interval NOT NULL DEFAULT '0', ADD adopt boolean NOT NULL DEFAULT false,
    ADD history_retention interval NOT NULL DEFAULT '0', ADD keeping_written_at timestamptz;
