-- name: CommitDurably :exec
-- Every other value waits for the disk already, and some for more.
SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';

-- name: NextPush :one
INSERT INTO georefresh.push AS p (pipeline_id, last_request, changes) VALUES ($1, 1, $2)
ON CONFLICT (pipeline_id) DO UPDATE SET last_request = p.last_request + 1, changes = p.changes + excluded.changes
RETURNING last_request, changes;

-- name: AddPush :exec
INSERT INTO georefresh.push_request (pipeline_id, number, changes_before, body) VALUES ($1, $2, $3, $4);

-- name: ClaimPushKey :one
-- Returns the request that has the key, which may be an earlier one.
WITH claimed AS (
    INSERT INTO georefresh.push_key (pipeline_id, key, request, digest) VALUES (@pipeline_id, @key, @request, @digest)
    ON CONFLICT (pipeline_id, key) DO NOTHING RETURNING request, digest)
SELECT request, digest FROM claimed
UNION ALL SELECT k.request, k.digest FROM georefresh.push_key k WHERE k.pipeline_id = @pipeline_id AND k.key = @key;

-- name: LastPush :one
SELECT coalesce((SELECT last_request FROM georefresh.push WHERE pipeline_id = $1), 0)::bigint;

-- name: PushesAfter :many
-- The first request, and those after it that begin within so many bytes.
SELECT number, body FROM (
    SELECT number, body, sum(length(body)) OVER (ORDER BY number) - length(body) AS begins
    FROM (SELECT r.number, r.body FROM georefresh.push_request r
          WHERE r.pipeline_id = @pipeline_id AND r.number > @after AND r.number <= @until ORDER BY r.number LIMIT @most) next) placed
WHERE begins < @bytes::bigint ORDER BY number;

-- name: PushLag :one
SELECT (p.changes - r.changes_before)::bigint AS changes, (now() - r.received_at)::interval AS age
FROM georefresh.push p JOIN georefresh.push_request r USING (pipeline_id)
WHERE p.pipeline_id = @pipeline_id AND r.number > @after ORDER BY r.number LIMIT 1;

-- name: ReleasePushes :exec
WITH keys AS (
    DELETE FROM georefresh.push_key k WHERE k.pipeline_id = @pipeline_id AND k.received_at < now() - @key_life::interval)
DELETE FROM georefresh.push_request r WHERE r.pipeline_id = @pipeline_id AND r.number <= @delivered;
