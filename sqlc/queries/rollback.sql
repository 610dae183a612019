-- name: VersionsLost :one
-- The last batch of a first load, the last that kept no versions, and the last whose versions have been pruned; or 0.
SELECT coalesce((SELECT max(b.number) FROM georefresh.batch b WHERE b.pipeline_id = $1 AND b.kind = 'load'), 0)::bigint AS loaded,
    coalesce((SELECT max(s.batch) FROM georefresh.sample s WHERE s.pipeline_id = $1), 0)::bigint AS unkept,
    coalesce(greatest(
        (SELECT min(b.number) - 1 FROM georefresh.batch b WHERE b.pipeline_id = $1),
        (SELECT max(b.number) FROM georefresh.batch b
         WHERE b.pipeline_id = $1 AND b.kind NOT IN ('load', 'retention') AND b.inserted + b.updated + b.deleted > 0 AND b.number < coalesce(
             (SELECT min(v.batch) FROM georefresh.version v WHERE v.pipeline_id = $1), 9223372036854775807))), 0)::bigint AS pruned;

-- name: RetainedDefinitions :many
-- Those from the oldest batch's on, the latest first.
SELECT * FROM georefresh.definition d
WHERE d.pipeline_id = $1 AND d.number >= (SELECT b.definition FROM georefresh.batch b WHERE b.pipeline_id = $1 ORDER BY b.number LIMIT 1)
ORDER BY d.number DESC;

-- name: FirstBatchUnder :one
-- The first batch under a definition or a later one, if there are batches before that; or 0.
SELECT coalesce(max(number) + 1, 0)::bigint FROM georefresh.batch WHERE pipeline_id = $1 AND definition < $2;

-- name: LockVersions :exec
SELECT pg_advisory_xact_lock(1735552880, @id::integer);

-- name: RollingBack :one
SELECT EXISTS (SELECT FROM georefresh.backlog WHERE pipeline_id = $1 AND kind = 'rollback');

-- name: RollbackOf :one
SELECT sqlc.embed(r), EXISTS (SELECT FROM georefresh.backlog b WHERE b.id = r.backlog) AS open
FROM georefresh.rollback r WHERE r.pipeline_id = $1;

-- name: EndRollbacks :exec
DELETE FROM georefresh.backlog WHERE pipeline_id = $1 AND kind = 'rollback';

-- name: HaltForRollback :exec
-- No refresh that is in flight can commit after this. What was approved, or has been counted, is judged afresh.
WITH holds AS (UPDATE georefresh.hold h SET decision = NULL, applied = 0 WHERE h.pipeline_id = $1),
     gates AS (DELETE FROM georefresh.gate_hold g WHERE g.pipeline_id = $1 AND g.decision IS NOT NULL),
     backlogs AS (UPDATE georefresh.backlog b SET deleted = 0 WHERE b.pipeline_id = $1 AND b.kind = 'refresh')
UPDATE georefresh.pipeline p SET paused = true, checkpoint_version = checkpoint_version + 1 WHERE p.id = $1;

-- name: OpenRollback :exec
INSERT INTO georefresh.rollback (pipeline_id, run, backlog, to_batch, stops, aim) VALUES ($1, $2, $3, $4, $5, $6)
ON CONFLICT (pipeline_id) DO UPDATE
SET run = excluded.run, backlog = excluded.backlog, to_batch = excluded.to_batch, stops = excluded.stops, aim = excluded.aim,
    blocked = NULL, done = false;

-- name: AdvanceRollback :exec
UPDATE georefresh.rollback SET aim = $2, blocked = $3, done = $4 WHERE pipeline_id = $1;

-- In a rollback's backlog, more marks a change whose keys were blocked, and wait for the next round.

-- name: NextRestore :one
SELECT id, size FROM georefresh.change WHERE backlog_id = $1 AND NOT more ORDER BY id LIMIT 1;

-- name: PutOffBlocked :exec
INSERT INTO georefresh.change (backlog_id, keys, size, slow, more)
SELECT $1, array_agg(key), count(*), false, true FROM georefresh_delta WHERE op = 'later' HAVING count(*) > 0;

-- name: DropBlocked :exec
DELETE FROM georefresh.change WHERE backlog_id = $1 AND more;

-- name: ClearRollbackLetters :exec
-- A refresh's letter is about the source, and gives way only to another.
DELETE FROM georefresh.dead_letter WHERE ctid = ANY (ARRAY(
    SELECT (SELECT l.ctid FROM georefresh.dead_letter l
            WHERE l.pipeline_id = $1 AND left(l.key, 400) = left(d.key, 400) AND l.key = d.key AND (d.op = 'dead' OR (
                SELECT b.kind = 'rollback' FROM georefresh.batch b WHERE b.pipeline_id = $1 AND b.number = l.batch)) LIMIT 1)
    FROM georefresh_delta d WHERE d.op <> 'later'));

-- name: UndoneKeys :many
-- A row whose latest change was rejected stays as it is restored. Read again without the rest of that change, it might pass.
SELECT d.key FROM georefresh_delta d WHERE (
    SELECT CASE WHEN l.rejected THEN d.new_active ELSE starts_with(l.reason, @by_gate::text) END FROM georefresh.dead_letter l
    WHERE l.pipeline_id = @pipeline_id AND left(l.key, 400) = left(d.key, 400) AND l.key = d.key LIMIT 1) IS NOT TRUE;
