-- +goose Up

-- An operator's word on a column that the source has gained. It goes once the
-- column is copied, or has left the source.
CREATE TABLE georefresh.column_decision (
    pipeline_id integer NOT NULL REFERENCES georefresh.pipeline ON DELETE CASCADE,
    name        text NOT NULL,
    decision    text NOT NULL CHECK (decision IN ('approve', 'reject')),
    PRIMARY KEY (pipeline_id, name)
);

-- For a snapshot capture: the digest of each key's source row, as it was last
-- applied. A place is the start of the key's hash, and a range is a run of places.
CREATE TABLE georefresh.digest (
    pipeline_id integer NOT NULL,
    place       integer NOT NULL,
    digest      bigint NOT NULL,
    key         text NOT NULL
);
CREATE INDEX ON georefresh.digest (pipeline_id, place);
ALTER TABLE georefresh.digest REPLICA IDENTITY FULL;

-- The digests of a stage's rows, in the order of their numbers; 0 for a key with no row.
ALTER TABLE georefresh.stage ADD digests bigint[];

-- +goose StatementBegin
CREATE FUNCTION georefresh.place(key text) RETURNS integer
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT ('x' || encode(substr(sha256(convert_to(key, 'UTF8')), 1, 3), 'hex'))::bit(24)::integer
$$;
-- +goose StatementEnd
