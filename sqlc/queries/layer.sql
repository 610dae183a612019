-- name: LayersOf :many
SELECT * FROM georefresh.pipeline WHERE owner = @owner::integer ORDER BY id;

-- name: LockLayer :one
-- The lock lasts until the commit, so a layer's batch numbers are in commit order.
SELECT * FROM georefresh.pipeline WHERE name = $1 AND drawing IS NOT NULL FOR NO KEY UPDATE;

-- name: DefineLayer :one
WITH noted AS (UPDATE georefresh.pipeline o SET has_layers = true WHERE o.id = @owner::integer AND NOT o.has_layers)
INSERT INTO georefresh.pipeline AS l (name, owner, layer_name, drawing, definition, baseline, baseline_reason)
VALUES (@name, @owner::integer, @layer_name::text, @drawing, 1, 'done', '')
ON CONFLICT (name) DO UPDATE SET layer_name = excluded.layer_name, drawing = excluded.drawing, definition = l.definition + 1
RETURNING *;

-- name: RetireLayer :exec
UPDATE georefresh.pipeline SET drawing = NULL, definition = definition + 1 WHERE id = $1;

-- name: RenameLayer :exec
UPDATE georefresh.pipeline SET layer_name = @layer_name::text WHERE id = @id;

-- name: AddLayerEntries :exec
-- Such a batch writes no row of the target, so there is nothing to read back or to report.
WITH numbered AS (
    UPDATE georefresh.pipeline l SET last_batch = l.last_batch + 1
    WHERE l.id = ANY (@ids::integer[]) RETURNING l.id, l.uid, l.last_batch, l.definition),
recorded AS (
    INSERT INTO georefresh.batch (pipeline_id, number, key, run, kind, definition, inserted, updated, deleted, unchanged,
        clean, repaired, snapped, quarantined, checksum, smoke_failure, reported, duration_ms)
    SELECT n.id, n.last_batch, 'rollup-' || n.uid || '/' || n.last_batch, @run, 'rollup', n.definition, 0, 0, 0, 0, 0, 0, 0, 0, 0, '', true, 0
    FROM numbered n)
INSERT INTO georefresh.outbox (pipeline_id, batch, whole_layer) SELECT id, last_batch, @whole_layer FROM numbered;

-- name: ForgetLayer :exec
-- A removed rollup's layer goes once its caches have had its last purge.
DELETE FROM georefresh.pipeline l
WHERE l.id = @id AND l.drawing IS NULL
  AND NOT EXISTS (SELECT FROM georefresh.outbox o WHERE o.pipeline_id = l.id AND o.tiles IS NULL)
  AND NOT EXISTS (
    SELECT FROM georefresh.consumer c WHERE c.pipeline_id = l.id AND c.name = ANY (@consumers::text[]) AND c.delivered < l.last_batch);
