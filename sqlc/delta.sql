-- The relation of old and new rows that Apply's steps work on: one row for each
-- key of the stage, for the length of the transaction.
CREATE TEMPORARY TABLE IF NOT EXISTS georefresh_delta (
    n          integer PRIMARY KEY,
    key        text NOT NULL,
    -- insert, update, delete: the target is written
    -- same:     it already has this row
    -- dead:     a dead letter
    -- rejected: a dead letter for a delete that an operator refused
    -- known:    a dead letter, or a late arrival, that is already on file
    -- slow:     queued for the slow path
    -- later:    queued, since a row that is yet to change may be in its way
    -- late:     a late arrival
    -- unkept:   left out, since the target no longer keeps its time
    op         text NOT NULL,
    -- old_active and new_active are NULL where there is no row. The rest is
    -- filled in only where the target is written.
    old_active boolean,
    old_vals   text[],
    old_geom   bytea,
    old_batch  text,
    new_active boolean,
    new_vals   text[],
    new_geom   bytea,
    new_hash   bigint,
    quality    text,
    reason     text,
    payload    jsonb
) ON COMMIT DELETE ROWS;
