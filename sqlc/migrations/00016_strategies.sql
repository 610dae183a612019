-- +goose Up

-- The latest time in a pipeline's history table. The next is later, whatever the clock says.
CREATE TABLE georefresh.history_clock (
    pipeline_id integer PRIMARY KEY REFERENCES georefresh.pipeline ON DELETE CASCADE,
    at          timestamptz NOT NULL
);

-- Some of the rows of a batch that kept no versions, for the smoke test. A pipeline's
-- latest stays after that, to show how far back a rollback can go.
CREATE TABLE georefresh.sample (
    pipeline_id integer NOT NULL,
    batch       bigint NOT NULL,
    keys        text[] NOT NULL,
    new_active  boolean[] NOT NULL,
    new_hash    bigint[] NOT NULL,
    PRIMARY KEY (pipeline_id, batch),
    FOREIGN KEY (pipeline_id, batch) REFERENCES georefresh.batch ON DELETE CASCADE
);

-- Under replace_partition, the part of the layer that each of an inbox's rows is in. A part has the form of a key.
CREATE TABLE georefresh.inbox_part (
    pipeline_id integer NOT NULL,
    key         text COLLATE "C" NOT NULL,
    part        text COLLATE "C" NOT NULL,
    PRIMARY KEY (pipeline_id, key)
);
CREATE INDEX ON georefresh.inbox_part (pipeline_id, left(part, 400));

-- Where files still wait at a backlog's end, the time that it catches up to, in place of opened_at.
ALTER TABLE georefresh.backlog ADD reaches timestamptz;

-- Where a hold's numbers are of the parts that a file shrinks, the first of those.
ALTER TABLE georefresh.hold ADD part text;

-- Under append, the latest event that has come while another with its key was yet to be applied.
CREATE TABLE georefresh.inbox_correction (
    pipeline_id integer NOT NULL,
    key         text COLLATE "C" NOT NULL,
    vals        text NOT NULL,
    geometry    text NOT NULL,
    version     text NOT NULL,
    PRIMARY KEY (pipeline_id, key)
);
