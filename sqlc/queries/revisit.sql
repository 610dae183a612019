-- name: QueueRevisits :exec
-- An inbox forgets the deletes that are applied, and gets them back here. It has every other key.
WITH asked AS (SELECT unnest(@keys::text[]) AS key),
replaced AS (
    DELETE FROM georefresh.queue WHERE ctid = ANY (ARRAY(
        SELECT (SELECT q.ctid FROM georefresh.queue q
                WHERE q.pipeline_id = @pipeline_id AND left(q.key, 400) = left(a.key, 400) AND q.key = a.key LIMIT 1)
        FROM asked a))),
tombstones AS (
    INSERT INTO georefresh.inbox_row (pipeline_id, key, version, replayed, seq, digest, size, gone, keyless)
    SELECT @pipeline_id, a.key, '', false, 0, 0, 0, true, false FROM asked a WHERE @carried::boolean
    ON CONFLICT (pipeline_id, key) DO NOTHING)
INSERT INTO georefresh.queue (pipeline_id, key, slow, revisit, stage)
SELECT @pipeline_id, a.key, false, true, (SELECT coalesce(max(s.number), 0) FROM georefresh.stage s WHERE s.pipeline_id = @pipeline_id)
FROM asked a;

-- name: HasRevisits :one
SELECT EXISTS (SELECT FROM georefresh.queue WHERE pipeline_id = $1 AND revisit);

-- name: CountRevisits :one
SELECT count(*) FROM georefresh.queue WHERE pipeline_id = $1 AND revisit;

-- name: RevisitsAfter :many
SELECT key FROM georefresh.queue WHERE pipeline_id = @pipeline_id AND revisit
  AND left(key, 400) >= left(@after::text, 400) AND (left(key, 400), key) > (left(@after::text, 400), @after::text)
ORDER BY left(key, 400), key LIMIT @most;

-- name: WithoutRevisits :many
SELECT k.key::text FROM (SELECT unnest(@keys::text[]) AS key) k
WHERE (SELECT q.revisit FROM georefresh.queue q
       WHERE q.pipeline_id = @pipeline_id AND left(q.key, 400) = left(k.key, 400) AND q.key = k.key LIMIT 1) IS NOT TRUE;
