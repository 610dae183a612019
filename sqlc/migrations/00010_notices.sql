-- +goose Up

-- One spell of trouble, until a channel has been told of its end. It names its
-- pipeline with no foreign key, so that a removal too is told as an end.
CREATE TABLE georefresh.notice (
    channel    text NOT NULL,
    pipeline   text NOT NULL,
    condition  text NOT NULL, -- failed, held or drifting
    incident   text NOT NULL DEFAULT gen_random_uuid()::text,
    detail     text NOT NULL,
    began_at   timestamptz NOT NULL DEFAULT now(),
    ended_at   timestamptz,
    -- The channel knows of its beginning.
    told       boolean NOT NULL DEFAULT false,
    -- The end of a worker's lease, or of the wait after a failed attempt.
    not_before timestamptz NOT NULL DEFAULT now(),
    attempts   integer NOT NULL DEFAULT 0,
    PRIMARY KEY (channel, pipeline, condition)
);
