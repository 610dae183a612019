-- name: GateMemory :one
SELECT coalesce((SELECT memory FROM georefresh.gate_memory WHERE pipeline_id = $1), '{}')::jsonb;

-- name: SetGateMemory :exec
INSERT INTO georefresh.gate_memory (pipeline_id, memory) VALUES ($1, $2)
ON CONFLICT (pipeline_id) DO UPDATE SET memory = excluded.memory;

-- name: SetWarnings :exec
UPDATE georefresh.batch SET warnings = $3 WHERE pipeline_id = $1 AND number = $2;

-- name: GateHolds :many
SELECT lane, filter, gate, type, reason, decision, held_at FROM georefresh.gate_hold WHERE pipeline_id = $1 ORDER BY id;

-- name: GateHoldsOn :many
SELECT * FROM georefresh.gate_hold WHERE pipeline_id = $1 AND lane = $2 AND filter = $3 ORDER BY id;

-- name: PlaceGateHold :exec
INSERT INTO georefresh.gate_hold (pipeline_id, lane, filter, gate, type, reason, amount, marks, cause, held_at)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10);

-- name: DropOpenGateHolds :exec
-- Of the backfills, only the one that was held last is remembered.
DELETE FROM georefresh.gate_hold WHERE pipeline_id = $1 AND lane = $2 AND (decision IS NULL OR filter <> $3);

-- name: DropOpenHold :exec
DELETE FROM georefresh.hold WHERE pipeline_id = $1 AND backfill = $2 AND filter = $3 AND decision IS NULL;

-- name: EndGateHolds :exec
-- A decision goes on to cover the keys that its backlog has put off.
WITH ended AS (
    SELECT h.id, h.decision IS NOT NULL AND EXISTS (SELECT FROM georefresh.queue q WHERE q.pipeline_id = $1 AND NOT q.revisit) AS queued
    FROM georefresh.gate_hold h WHERE h.pipeline_id = $1 AND h.lane = $2 AND (h.filter = $3 OR $3 = '{}')),
moved AS (
    UPDATE georefresh.gate_hold SET lane = 'queue', filter = '{}' WHERE id IN (SELECT id FROM ended WHERE queued))
DELETE FROM georefresh.gate_hold WHERE id IN (SELECT id FROM ended WHERE NOT queued);

-- name: EndQueueHolds :exec
DELETE FROM georefresh.gate_hold h
WHERE h.pipeline_id = $1 AND h.lane = 'queue' AND NOT EXISTS (SELECT FROM georefresh.queue q WHERE q.pipeline_id = $1 AND NOT q.revisit);

-- name: DecideGateHolds :many
UPDATE georefresh.gate_hold SET decision = @decision::text
WHERE pipeline_id = @pipeline_id AND (decision IS NULL OR NOT @only_open::boolean)
RETURNING lane, filter, gate, type, reason;

-- name: WaitsInQueue :one
SELECT (EXISTS (SELECT FROM georefresh_delta WHERE op IN ('slow', 'later'))
    OR EXISTS (SELECT FROM georefresh.queue WHERE pipeline_id = $1 AND NOT revisit))::boolean;

-- name: Growth :one
SELECT (count(*) FILTER (WHERE new_active) - count(*) FILTER (WHERE old_active))::bigint AS active_rows,
       count(*) FILTER (WHERE op = 'delete') AS deletes, count(*) AS written
FROM georefresh_delta WHERE op IN ('insert', 'update', 'delete');

-- name: NewLetters :one
SELECT count(*) FILTER (WHERE d.op = 'dead' AND NOT starts_with(d.reason, @rejected::text) AND (
           SELECT true FROM georefresh.dead_letter l
           WHERE l.pipeline_id = @pipeline_id AND left(l.key, 400) = left(d.key, 400) AND l.key = d.key AND l.reason = d.reason
           LIMIT 1) IS NULL) AS letters,
       count(*) FILTER (WHERE d.op = 'same') AS unchanged
FROM georefresh_delta d;

-- name: RejectRows :exec
UPDATE georefresh_delta
SET op = CASE op WHEN 'delete' THEN 'rejected' ELSE 'dead' END, reason = @reason::text,
    new_vals = CASE op WHEN 'delete' THEN old_vals ELSE new_vals END,
    new_geom = CASE op WHEN 'delete' THEN old_geom ELSE new_geom END
WHERE n = ANY (@numbers::integer[]) AND op IN ('insert', 'update', 'delete');

-- name: KeepRejectedRows :exec
UPDATE georefresh_delta d SET op = 'known'
WHERE d.op IN ('insert', 'update') AND (
    SELECT true FROM georefresh.dead_letter l
    WHERE l.pipeline_id = @pipeline_id AND left(l.key, 400) = left(d.key, 400) AND l.key = d.key
      AND starts_with(l.reason, @rejected::text)
      AND (l.payload, l.geom) IS NOT DISTINCT FROM (jsonb_object(@names::text[], d.new_vals), d.new_geom)
    LIMIT 1);
