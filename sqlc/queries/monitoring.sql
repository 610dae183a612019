-- name: TakeUnreported :many
-- A batch waits until its dirty tiles are known. One that is locked is left to the next call.
UPDATE georefresh.batch b SET reported = true
WHERE b.pipeline_id = @pipeline_id AND b.number = ANY (ARRAY(
    SELECT u.number FROM georefresh.batch u
    WHERE u.pipeline_id = @pipeline_id AND NOT u.reported AND u.number <> ALL (ARRAY(
        SELECT o.batch FROM georefresh.outbox o WHERE o.pipeline_id = @pipeline_id AND o.tiles IS NULL))
    FOR NO KEY UPDATE SKIP LOCKED))
RETURNING b.*;

-- name: PurgeLags :many
-- How long ago the oldest batch was applied that each consumer has yet to get.
SELECT c.name, (c.delivered < p.outbox_pruned)::boolean AS pruned, coalesce(now() - (
    SELECT b.applied_at FROM georefresh.batch b WHERE b.pipeline_id = p.id AND b.number = (
        SELECT min(o.batch) FROM georefresh.outbox o WHERE o.pipeline_id = p.id AND o.batch > c.delivered)), '0')::interval AS lag
FROM georefresh.consumer c JOIN georefresh.pipeline p ON p.id = c.pipeline_id
WHERE c.pipeline_id = @pipeline_id AND c.name = ANY (@names::text[]);

-- name: LastDelivery :one
SELECT delivered_at FROM georefresh.inbox WHERE pipeline_id = $1 AND position IS NOT NULL;

-- name: NoteRetry :exec
INSERT INTO georefresh.retry AS r (pipeline_id, step, attempts, message, recent_until)
SELECT p.id, @step, @attempts, left(@message::text, 2000), now() + @recent_for::interval FROM georefresh.pipeline p WHERE p.name = @name
ON CONFLICT (pipeline_id, step) DO UPDATE
SET attempts = excluded.attempts, message = excluded.message, recent_until = excluded.recent_until,
    since = CASE WHEN r.recent_until > now() THEN r.since ELSE now() END;

-- name: ForgetRetry :exec
DELETE FROM georefresh.retry WHERE pipeline_id = (SELECT id FROM georefresh.pipeline WHERE name = @name) AND step = @step;

-- name: Retries :many
SELECT step, attempts, message, since FROM georefresh.retry WHERE pipeline_id = $1 AND recent_until > now() ORDER BY since;
