-- name: LettersAfter :many
SELECT key, reason, rejected FROM georefresh.dead_letter WHERE pipeline_id = @pipeline_id
  AND left(key, 400) >= left(@after::text, 400) AND (left(key, 400), key) > (left(@after::text, 400), @after::text)
ORDER BY left(key, 400), key LIMIT @most;

-- name: OnFile :many
-- Those of the keys that have a dead letter, in their order, and whether each is yet to be read again.
SELECT k.key::text AS key, coalesce((
    SELECT true FROM georefresh.queue q
    WHERE q.pipeline_id = @pipeline_id AND left(q.key, 400) = left(k.key, 400) AND q.key = k.key LIMIT 1), false)::boolean AS queued
FROM (SELECT unnest(@keys::text[]) AS key) k
WHERE (SELECT true FROM georefresh.dead_letter l
       WHERE l.pipeline_id = @pipeline_id AND left(l.key, 400) = left(k.key, 400) AND l.key = k.key LIMIT 1);

-- name: WithdrawRejection :exec
UPDATE georefresh.dead_letter SET rejected = false, reason = 'it is being retried: ' || reason
WHERE pipeline_id = $1 AND left(key, 400) = left(@key::text, 400) AND key = @key::text AND (rejected OR starts_with(reason, @by_gate::text));

-- name: DropLetters :one
-- A record without a key leaves the inbox with its letter, which is all that would ever take it away.
WITH dropped AS (
    DELETE FROM georefresh.dead_letter l
    WHERE l.pipeline_id = @pipeline_id AND (@every::boolean OR left(l.key, 400) = left(@key::text, 400) AND l.key = @key::text)
    RETURNING l.key),
keyless AS (
    DELETE FROM georefresh.inbox_row i USING dropped d WHERE i.pipeline_id = @pipeline_id AND i.keyless AND i.key = d.key COLLATE "C")
SELECT count(*) FROM dropped;

-- name: HasLettersBefore :one
SELECT EXISTS (
    SELECT FROM georefresh.dead_letter l, georefresh.backlog b
    WHERE l.pipeline_id = @pipeline_id AND b.id = @backlog_id AND l.failed_at < b.opened_at);
