-- name: VerdictOf :one
SELECT * FROM georefresh.verdict WHERE pipeline_id = $1;
