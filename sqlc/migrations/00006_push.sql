-- +goose Up

-- A request locks this row until it commits, so their numbers are gapless and in commit order.
CREATE TABLE georefresh.push (
    pipeline_id  integer PRIMARY KEY REFERENCES georefresh.pipeline ON DELETE CASCADE,
    last_request bigint NOT NULL,
    -- The features and deletes of all requests so far.
    changes      bigint NOT NULL
);

-- A request's body, until the inbox has it.
CREATE TABLE georefresh.push_request (
    pipeline_id    integer NOT NULL REFERENCES georefresh.push ON DELETE CASCADE,
    number         bigint NOT NULL,
    changes_before bigint NOT NULL,
    received_at    timestamptz NOT NULL DEFAULT now(),
    body           bytea NOT NULL,
    PRIMARY KEY (pipeline_id, number)
);

-- An Idempotency-Key, which outlives its request's body.
CREATE TABLE georefresh.push_key (
    pipeline_id integer NOT NULL REFERENCES georefresh.push ON DELETE CASCADE,
    request     bigint NOT NULL,
    received_at timestamptz NOT NULL DEFAULT now(),
    key         text COLLATE "C" NOT NULL,
    digest      bytea NOT NULL,
    PRIMARY KEY (pipeline_id, key)
);
CREATE INDEX ON georefresh.push_key (pipeline_id, received_at);
