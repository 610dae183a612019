-- +goose Up

ALTER TABLE georefresh.batch
    -- When Transform began to read its rows.
    ADD COLUMN staged_at timestamptz,
    -- False until a worker has logged and counted it.
    ADD COLUMN reported boolean NOT NULL DEFAULT true;
CREATE INDEX ON georefresh.batch (pipeline_id, number) WHERE NOT reported;

-- When the last file, messages or request came.
ALTER TABLE georefresh.inbox ADD COLUMN delivered_at timestamptz NOT NULL DEFAULT now();

-- A step that has met a passing fault. A run that is cancelled leaves its row, so only a recent one counts.
CREATE TABLE georefresh.retry (
    pipeline_id  integer NOT NULL REFERENCES georefresh.pipeline ON DELETE CASCADE,
    step         text NOT NULL,
    attempts     integer NOT NULL,
    message      text NOT NULL,
    since        timestamptz NOT NULL DEFAULT now(),
    recent_until timestamptz NOT NULL,
    PRIMARY KEY (pipeline_id, step)
);
