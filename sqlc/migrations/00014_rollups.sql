-- +goose Up

-- The settings of the rollups in force, or NULL for none, and when the file that had them was written.
ALTER TABLE georefresh.pipeline ADD rollups jsonb, ADD rollups_written_at timestamptz;

-- A rollup that is filled, and kept. Its working state is in the tables georefresh.rollup_<id>_….
CREATE TABLE georefresh.rollup (
    id           integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    pipeline_id  integer NOT NULL REFERENCES georefresh.pipeline ON DELETE CASCADE,
    -- Its table, quoted and with its schema.
    name         text NOT NULL UNIQUE,
    -- Tells the table that was filled from a later one of that name.
    table_oid    bigint NOT NULL DEFAULT 0,
    -- Its settings, held against the target's and the regions' columns.
    plan         jsonb NOT NULL,
    -- Stands for the regions' rows as they were copied.
    regions_mark text NOT NULL DEFAULT '',
    -- A batch has taken away a row that was never counted, so somebody else has written to the target.
    miscounted   boolean NOT NULL DEFAULT false
);
CREATE INDEX ON georefresh.rollup (pipeline_id);

-- The rollups that a verification found to have drifted.
ALTER TABLE georefresh.verdict ADD rollups text[];

-- Fails for a value that would not fit into an index, while that still costs only its row.
-- +goose StatementBegin
CREATE FUNCTION georefresh.rollup_fits(bytes integer) RETURNS boolean LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    IF bytes > 2000 THEN
        RAISE program_limit_exceeded USING MESSAGE = format('a group and its value have %s bytes, and may have 2000', bytes);
    END IF;
    RETURN true;
END $$;
-- +goose StatementEnd
