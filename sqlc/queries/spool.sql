-- name: CreateSpool :exec
INSERT INTO georefresh.spool (pipeline_id, name) VALUES ($1, $2) ON CONFLICT DO NOTHING;

-- name: SpoolHead :one
SELECT head, released, position FROM georefresh.spool WHERE pipeline_id = $1 AND name = $2;

-- name: LockSpool :one
SELECT head, released, position FROM georefresh.spool WHERE pipeline_id = $1 AND name = $2 FOR NO KEY UPDATE;

-- name: SetSpoolPosition :exec
UPDATE georefresh.spool SET position = $3 WHERE pipeline_id = $1 AND name = $2;

-- name: AppendToSpool :one
WITH moved AS (
    UPDATE georefresh.spool s SET head = head + cardinality(@keys::text[])
    WHERE s.pipeline_id = @pipeline_id AND s.name = @name RETURNING s.pipeline_id, s.name, s.head)
INSERT INTO georefresh.spool_chunk (pipeline_id, name, last, keys, changed_at)
SELECT moved.pipeline_id, moved.name, moved.head, @keys::text[], @changed_at::timestamptz FROM moved
RETURNING last;

-- name: SpoolChunks :many
SELECT last, keys FROM georefresh.spool_chunk
WHERE pipeline_id = @pipeline_id AND name = @name AND last > @after AND last <= @until
ORDER BY last LIMIT @most;

-- name: SpoolAge :one
SELECT (now() - changed_at)::interval FROM georefresh.spool_chunk
WHERE pipeline_id = @pipeline_id AND name = @name AND last > @after ORDER BY last LIMIT 1;

-- name: DeclareSpooledKeys :exec
DECLARE spooled NO SCROLL CURSOR FOR
SELECT DISTINCT unnest(keys[greatest(1, cardinality(keys) - (last - @after::bigint) + 1)::integer:])
FROM georefresh.spool_chunk WHERE pipeline_id = @pipeline_id AND name = @name AND last > @after::bigint;

-- name: ReleaseSpool :exec
WITH moved AS (
    UPDATE georefresh.spool s SET released = @through
    WHERE s.pipeline_id = @pipeline_id AND s.name = @name AND @through BETWEEN s.released + 1 AND s.head RETURNING s.released)
DELETE FROM georefresh.spool_chunk c
WHERE c.pipeline_id = @pipeline_id AND c.name = @name AND c.last <= (SELECT released FROM moved);

-- name: DeleteSpool :exec
DELETE FROM georefresh.spool WHERE pipeline_id = $1 AND name = $2;
