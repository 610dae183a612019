-- name: DeltaKeys :many
SELECT key FROM georefresh_delta WHERE op IN ('insert', 'update', 'delete');

-- name: MarkSame :exec
UPDATE georefresh_delta SET op = 'same' WHERE key = ANY (@keys::text[]);

-- name: Outcomes :many
SELECT key, op, coalesce(quality <> 'clean', false)::boolean AS repaired, coalesce(reason, '')::text AS reason
FROM georefresh_delta ORDER BY n;

-- name: QueuedAfter :many
SELECT key FROM georefresh.queue WHERE pipeline_id = @pipeline_id AND slow = @slow AND NOT revisit
  AND left(key, 400) >= left(@after::text, 400) AND (left(key, 400), key) > (left(@after::text, 400), @after::text)
ORDER BY left(key, 400), key LIMIT @most;
