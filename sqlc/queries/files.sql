-- name: TakenFiles :many
SELECT name, modified, stamp, sum FROM georefresh.taken_file WHERE pipeline_id = $1 ORDER BY number DESC;

-- name: NoteTakenFile :exec
INSERT INTO georefresh.taken_file (pipeline_id, name, number, modified, stamp, sum) VALUES ($1, $2, $3, $4, $5, $6)
ON CONFLICT (pipeline_id, name) DO UPDATE
SET number = excluded.number, modified = excluded.modified, stamp = excluded.stamp, sum = excluded.sum;

-- name: ForgetTakenFiles :exec
DELETE FROM georefresh.taken_file WHERE pipeline_id = @pipeline_id AND name = ANY (@names::bytea[]);

-- name: ForgetAllTakenFiles :exec
DELETE FROM georefresh.taken_file WHERE pipeline_id = $1;
