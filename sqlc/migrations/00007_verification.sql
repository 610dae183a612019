-- +goose Up

ALTER TABLE georefresh.backlog DROP CONSTRAINT backlog_kind_check;

-- What a pipeline's latest verification found.
CREATE TABLE georefresh.verdict (
    pipeline_id integer PRIMARY KEY REFERENCES georefresh.pipeline ON DELETE CASCADE,
    verified_at timestamptz NOT NULL DEFAULT now(),
    missing     bigint NOT NULL,
    extra       bigint NOT NULL,
    different   bigint NOT NULL,
    -- The target's checksum is off, and no key accounts for that.
    unexplained boolean NOT NULL,
    -- Some of this is still so, since it was not repaired.
    drifting    boolean NOT NULL
);
