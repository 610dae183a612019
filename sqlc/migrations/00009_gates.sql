-- +goose Up

-- A list of {gate, type, reason}, one for each warning that a gate gave.
ALTER TABLE georefresh.batch ADD warnings jsonb NOT NULL DEFAULT '[]';

-- The row was active in the source when its key was put off.
ALTER TABLE georefresh.queue ADD was_active boolean NOT NULL DEFAULT false;

-- What a gate holds. It stays, with the decision on it, until its backlog is through.
CREATE TABLE georefresh.gate_hold (
    id          bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    pipeline_id integer NOT NULL REFERENCES georefresh.pipeline ON DELETE CASCADE,
    -- refresh, backfill or queue. A baseline counts as a refresh.
    lane        text NOT NULL,
    filter      jsonb NOT NULL,
    gate        text NOT NULL,
    type        text NOT NULL,
    reason      text NOT NULL,
    -- The measure that was too high, as a fraction. NULL where each row is at fault by itself.
    amount      text,
    -- The hashes of the keys that are to blame, and of their versions.
    marks       bigint[] NOT NULL,
    -- Why the first batch was held. While that stays, the rest is not surveyed again.
    cause       text NOT NULL,
    decision    text CHECK (decision IN ('approve', 'reject')),
    held_at     timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON georefresh.gate_hold (pipeline_id);

-- What the gates carry from batch to batch: running totals, and what the change under way adds up to.
CREATE TABLE georefresh.gate_memory (
    pipeline_id integer PRIMARY KEY REFERENCES georefresh.pipeline ON DELETE CASCADE,
    memory      jsonb NOT NULL
);
