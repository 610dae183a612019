-- +goose Up

-- The files of changes that an inbox has taken: those that are still there, and
-- the latest of those that have gone.
CREATE TABLE georefresh.taken_file (
    pipeline_id integer NOT NULL REFERENCES georefresh.inbox ON DELETE CASCADE,
    -- Its path below the glob's fixed folder, which need not be UTF-8.
    name        bytea NOT NULL,
    -- Rises in the order of taking.
    number      bigint NOT NULL,
    -- In nanoseconds since 1970.
    modified    bigint NOT NULL,
    -- Hashes of what the file system says of it, and of its content.
    stamp       text NOT NULL,
    sum         text NOT NULL,
    PRIMARY KEY (pipeline_id, name)
);
