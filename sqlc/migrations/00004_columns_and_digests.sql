-- +goose Up

-- An operator's word on a column that the source has gained. It goes once the
-- column is copied, or has left the source.
CREATE TABLE georefresh.column_decision (
    pipeline_id integer NOT NULL REFERENCES georefresh.pipeline ON DELETE CASCADE,
    name        text NOT NULL,
    decision    text NOT NULL CHECK (decision IN ('approve', 'reject')),
    PRIMARY KEY (pipeline_id, name)
);
