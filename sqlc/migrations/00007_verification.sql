-- +goose Up

ALTER TABLE georefresh.backlog DROP CONSTRAINT backlog_kind_check;

-- The kind of its batches, where that says more than its own.
ALTER TABLE georefresh.backlog ADD purpose text NOT NULL DEFAULT '';

-- One comparison of source and target. A pipeline keeps its last few.
CREATE TABLE georefresh.verification (
    id          bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    pipeline_id integer NOT NULL REFERENCES georefresh.pipeline ON DELETE CASCADE,
    generation  bigint NOT NULL,
    -- The target's checksum less the running one. Batches move both alike, so only other writers change it.
    surplus     bigint NOT NULL
);
CREATE INDEX ON georefresh.verification (pipeline_id);

-- A range of the source's keys, and one of the target's. They are the same range where both order keys alike.
CREATE TABLE georefresh.verification_range (
    verification_id bigint NOT NULL REFERENCES georefresh.verification ON DELETE CASCADE,
    number          bigint NOT NULL,
    source_after    text,
    source_last     text, -- NULL: the source is empty
    target_after    text,
    target_last     text,
    PRIMARY KEY (verification_id, number)
);

-- A key whose rows were seen to differ.
CREATE TABLE georefresh.suspect (
    verification_id bigint NOT NULL REFERENCES georefresh.verification ON DELETE CASCADE,
    key_hash        bytea NOT NULL,
    key             text NOT NULL,
    slow            boolean NOT NULL,
    -- Each is NULL where that side has no active row.
    source_hash     bigint,
    target_hash     bigint,
    -- drift, doubtful (only the checksum can tell), in flight or dead letter.
    standing        text NOT NULL DEFAULT 'drift',
    PRIMARY KEY (verification_id, key_hash)
);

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

-- +goose StatementBegin
CREATE FUNCTION georefresh.key_hash(key text) RETURNS bytea
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT substr(sha256(convert_to(key, 'UTF8')), 1, 16)
$$;
-- +goose StatementEnd
