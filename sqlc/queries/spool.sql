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

-- name: ParkKeys :exec
INSERT INTO georefresh.spool_parked (pipeline_id, name, tag, keys, size, changed_at)
VALUES (@pipeline_id, @name, @tag, @keys::text[], cardinality(@keys::text[]), @changed_at);

-- name: UnparkKeys :one
WITH taken AS (
    DELETE FROM georefresh.spool_parked p WHERE p.pipeline_id = @pipeline_id AND p.name = @name AND p.tag = ANY (@tags::bigint[])
    RETURNING p.pipeline_id, p.name, p.n, p.keys, p.size, p.changed_at),
added AS (
    INSERT INTO georefresh.spool_chunk (pipeline_id, name, last, keys, changed_at)
    SELECT taken.pipeline_id, taken.name, sqlc.arg(head)::bigint + sum(taken.size) OVER (ORDER BY taken.n), taken.keys, taken.changed_at FROM taken
    RETURNING last)
UPDATE georefresh.spool s SET head = coalesce((SELECT max(last) FROM added), s.head)
WHERE s.pipeline_id = @pipeline_id AND s.name = @name
RETURNING s.head;

-- name: DiscardParkedKeys :exec
DELETE FROM georefresh.spool_parked WHERE pipeline_id = @pipeline_id AND name = @name AND tag <> ALL (coalesce(@kept::bigint[], '{}'));

-- name: NextParkedKeys :one
SELECT n, keys, changed_at FROM georefresh.spool_parked
WHERE pipeline_id = @pipeline_id AND name = @name AND tag = @tag AND n > @after ORDER BY n LIMIT 1;
