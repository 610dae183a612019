-- Look-ups by key are written as subqueries, which the planner cannot turn into
-- a quadratic join when its statistics of these busy tables are stale.

-- name: CountDeletes :one
-- A shape that is bound for the slow path, and has turned inactive, counts now: the queue is not held.
SELECT count(*) FROM georefresh_delta WHERE op = 'delete' OR op = 'slow' AND old_active AND NOT new_active;

-- name: RejectDeletes :exec
UPDATE georefresh_delta SET op = 'rejected', reason = @reason::text, new_vals = old_vals, new_geom = old_geom
WHERE op = 'delete' OR op = 'slow' AND old_active AND NOT new_active;

-- name: KeepRejected :exec
UPDATE georefresh_delta d SET op = 'known'
WHERE (d.op = 'delete' OR d.op = 'slow' AND d.old_active AND NOT d.new_active) AND (
    SELECT l.rejected FROM georefresh.dead_letter l
    WHERE l.pipeline_id = $1 AND left(l.key, 400) = left(d.key, 400) AND l.key = d.key LIMIT 1);

-- name: DeletesRejected :one
SELECT EXISTS (
    SELECT FROM georefresh_delta d WHERE (d.op = 'delete' OR d.op = 'slow' AND d.old_active AND NOT d.new_active) AND (
        SELECT l.rejected FROM georefresh.dead_letter l
        WHERE l.pipeline_id = $1 AND left(l.key, 400) = left(d.key, 400) AND l.key = d.key LIMIT 1));

-- name: LeaveDeletes :exec
DELETE FROM georefresh_delta d WHERE d.op = 'delete' AND (
    SELECT q.was_active FROM georefresh.queue q
    WHERE q.pipeline_id = $1 AND left(q.key, 400) = left(d.key, 400) AND q.key = d.key LIMIT 1);

-- name: RowsToWrite :one
SELECT coalesce(array_agg(n) FILTER (WHERE new_active IS NULL), '{}')::integer[] AS removes,
       coalesce(array_agg(n) FILTER (WHERE old_active IS NOT NULL AND NOT new_active), '{}')::integer[] AS retires,
       coalesce(array_agg(n) FILTER (WHERE old_active IS NOT NULL AND new_active), '{}')::integer[] AS updates,
       coalesce(array_agg(n) FILTER (WHERE old_active IS NULL), '{}')::integer[] AS inserts
FROM georefresh_delta WHERE op IN ('insert', 'update', 'delete');

-- name: Refuse :exec
UPDATE georefresh_delta d SET op = @op, reason = r.reason
FROM (SELECT unnest(@numbers::integer[]) AS n, unnest(@reasons::text[]) AS reason) r
WHERE d.n = r.n;

-- name: FillPayloads :exec
UPDATE georefresh_delta
SET payload = jsonb_object(@names::text[], coalesce(new_vals, old_vals)),
    new_geom = CASE WHEN new_vals IS NULL THEN old_geom ELSE new_geom END
WHERE op IN ('dead', 'rejected') AND payload IS NULL;

-- name: RecogniseLetters :exec
UPDATE georefresh_delta d SET op = 'known'
WHERE d.op = 'dead' AND (
    SELECT true FROM georefresh.dead_letter l
    WHERE l.pipeline_id = $1 AND left(l.key, 400) = left(d.key, 400) AND l.key = d.key
      AND (l.reason, l.payload, l.geom) IS NOT DISTINCT FROM (d.reason, d.payload, d.new_geom)
    LIMIT 1);

-- name: ClearLetters :exec
DELETE FROM georefresh.dead_letter WHERE ctid = ANY (ARRAY(
    SELECT (SELECT l.ctid FROM georefresh.dead_letter l
            WHERE l.pipeline_id = $1 AND left(l.key, 400) = left(d.key, 400) AND l.key = d.key LIMIT 1)
    FROM georefresh_delta d WHERE d.op NOT IN ('known', 'slow', 'later')));

-- name: FileLetters :exec
INSERT INTO georefresh.dead_letter (pipeline_id, batch, key, reason, rejected, payload, geom)
SELECT $1, $2, key, reason, op = 'rejected', payload, new_geom FROM georefresh_delta WHERE op IN ('dead', 'rejected');

-- name: Dequeue :exec
-- A key that was asked for and not staged may have lost its row. If so, only a read with deletes has revisited it.
DELETE FROM georefresh.queue WHERE ctid = ANY (ARRAY(
    SELECT (SELECT q.ctid FROM georefresh.queue q
            WHERE q.pipeline_id = $1 AND left(q.key, 400) = left(d.key, 400) AND q.key = d.key AND q.stage < $2
              AND (d.settled OR NOT q.revisit) LIMIT 1)
    FROM (SELECT key, true AS settled FROM georefresh_delta UNION ALL SELECT unnest(@also::text[]), @with_deletes::boolean) d
    WHERE EXISTS (SELECT FROM georefresh.queue any_key WHERE any_key.pipeline_id = $1)));

-- name: Enqueue :exec
INSERT INTO georefresh.queue (pipeline_id, stage, key, slow, was_active)
SELECT $1, $2, key, op = 'slow', new_active IS TRUE FROM georefresh_delta WHERE op IN ('slow', 'later');

-- name: Tally :one
SELECT count(*) FILTER (WHERE op = 'insert') AS inserted,
       count(*) FILTER (WHERE op = 'update') AS updated,
       count(*) FILTER (WHERE op = 'delete') AS deleted,
       count(*) FILTER (WHERE op = 'same') AS unchanged,
       count(*) FILTER (WHERE op = 'late') AS late,
       count(*) FILTER (WHERE op = 'unkept') AS past_keep,
       count(*) FILTER (WHERE op IN ('insert', 'update') AND quality = 'clean') AS clean,
       count(*) FILTER (WHERE op IN ('insert', 'update') AND quality <> 'clean') AS repaired,
       count(*) FILTER (WHERE op IN ('insert', 'update') AND quality = 'snapped') AS snapped,
       count(*) FILTER (WHERE op IN ('dead', 'rejected')) AS quarantined
FROM georefresh_delta;

-- name: TotalsChange :one
SELECT (count(*) FILTER (WHERE new_active) - count(*) FILTER (WHERE old_active))::bigint AS active_rows,
       (count(new_active) - count(old_active))::bigint AS stored_rows,
       georefresh.wrap(coalesce(sum(new_hash) FILTER (WHERE new_active), 0)
           - coalesce(sum(georefresh.row_hash(old_vals, old_geom)) FILTER (WHERE old_active), 0))::bigint AS checksum
FROM georefresh_delta WHERE op IN ('insert', 'update', 'delete');

-- name: KeepVersions :exec
INSERT INTO georefresh.version (pipeline_id, batch, key, old_active, old_vals, old_geom, old_batch, new_active, new_hash)
SELECT $1, $2, key, old_active, old_vals, old_geom, old_batch, new_active, new_hash
FROM georefresh_delta WHERE op IN ('insert', 'update', 'delete');
