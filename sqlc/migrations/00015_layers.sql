-- A rollup with a geometry is a layer, and has a row of its own in georefresh.pipeline for its batches,
-- its outbox and its caches' places. The row's name, <pipeline>/<table>, is none that a pipeline can have,
-- so a release that knows nothing of rollups never reads those entries.

-- +goose Up

ALTER TABLE georefresh.pipeline
    -- Set once the pipeline has had such a layer, so that no other looks for them.
    ADD has_layers boolean NOT NULL DEFAULT false,
    -- The rest is set only in a layer's row.
    ADD owner      integer REFERENCES georefresh.pipeline ON DELETE CASCADE,
    -- Its name when a worker last had it in its file, which its last purge needs.
    ADD layer_name text,
    -- Its table and columns. NULL once the rollup is removed.
    ADD drawing    jsonb;
