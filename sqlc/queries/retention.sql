-- name: ExpiredBatches :many
SELECT number FROM (
    SELECT number, applied_at FROM georefresh.batch WHERE pipeline_id = @pipeline_id ORDER BY number LIMIT @most) oldest
WHERE applied_at < now() - @retention::interval
  AND number < (SELECT last_batch FROM georefresh.pipeline WHERE id = @pipeline_id)
ORDER BY number;

-- name: PruneBatches :exec
WITH versions AS (DELETE FROM georefresh.version v WHERE v.pipeline_id = @pipeline_id AND v.batch <= @through),
     shapes AS (DELETE FROM georefresh.outbox_shape s WHERE s.pipeline_id = @pipeline_id AND s.batch <= @through),
     batches AS (DELETE FROM georefresh.batch b WHERE b.pipeline_id = @pipeline_id AND b.number <= @through)
UPDATE georefresh.pipeline p
SET outbox_pruned = greatest(outbox_pruned,
    (SELECT max(o.batch) FROM georefresh.outbox o WHERE o.pipeline_id = @pipeline_id AND o.batch <= @through))
WHERE p.id = @pipeline_id;

-- name: PruneVersions :exec
DELETE FROM georefresh.version v WHERE v.pipeline_id = @pipeline_id AND v.batch <= (
    SELECT b.number FROM georefresh.batch b JOIN georefresh.pipeline p ON p.id = b.pipeline_id AND p.last_batch = b.number
    WHERE p.id = @pipeline_id AND b.applied_at < now() - @retention::interval AND b.smoke_failure IS NOT NULL);

-- name: PruneLeftovers :exec
WITH backlogs AS (
    DELETE FROM georefresh.backlog b
    WHERE b.pipeline_id = @pipeline_id AND b.touched_at < now() - @abandoned_after::interval
      AND b.id IS DISTINCT FROM (SELECT open_backlog FROM georefresh.pipeline WHERE id = @pipeline_id)),
definitions AS (
    DELETE FROM georefresh.definition d
    WHERE d.pipeline_id = @pipeline_id AND d.number < (SELECT definition - 1000 FROM georefresh.pipeline WHERE id = @pipeline_id)),
samples AS (
    DELETE FROM georefresh.sample s
    WHERE s.pipeline_id = @pipeline_id AND s.batch < (SELECT max(l.batch) FROM georefresh.sample l WHERE l.pipeline_id = @pipeline_id)
      AND (SELECT b.smoke_failure IS NOT NULL FROM georefresh.batch b WHERE b.pipeline_id = s.pipeline_id AND b.number = s.batch)),
consumers AS (
    DELETE FROM georefresh.consumer c
    WHERE c.pipeline_id = @pipeline_id AND c.seen_at < now() - @abandoned_after::interval)
UPDATE georefresh.pipeline p SET pruned_at = now() WHERE p.id = @pipeline_id;
