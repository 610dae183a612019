-- name: TickHistory :one
-- The time of the batch, if it has a record, or else the present; but later than all before it, and than after.
INSERT INTO georefresh.history_clock AS c (pipeline_id, at)
VALUES (@pipeline_id, greatest(sqlc.narg(after)::timestamptz + '1 microsecond',
    coalesce((SELECT b.applied_at FROM georefresh.batch b WHERE b.pipeline_id = @pipeline_id AND b.number = @batch), clock_timestamp())))
ON CONFLICT (pipeline_id) DO UPDATE SET at = greatest(excluded.at, c.at + '1 microsecond')
RETURNING at;
