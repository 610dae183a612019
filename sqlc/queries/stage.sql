-- name: OpenStage :one
INSERT INTO georefresh.stage (pipeline_id, backlog_id, change_id, definition) VALUES ($1, $2, $3, $4)
RETURNING number;

-- name: SealStage :execrows
UPDATE georefresh.stage SET state = 'ready', size = $2, digests = $3 WHERE number = $1 AND state = 'open';

-- name: StageByNumber :one
SELECT * FROM georefresh.stage WHERE number = $1;

-- name: ClaimStage :execrows
-- Fails for a stage that was voided, or whose unlogged rows a crash took.
UPDATE georefresh.stage s SET state = 'applied'
WHERE s.number = $1 AND s.state = 'ready'
  AND s.size = (SELECT count(*) FROM georefresh.stage_row r WHERE r.stage = $1);

-- name: VoidStage :exec
UPDATE georefresh.stage SET state = 'void' WHERE number = $1 AND state IN ('open', 'ready');

-- name: NewerStages :many
-- The changes of one backfill that run side by side write no key in common, so they need no comparing.
SELECT s.number FROM georefresh.stage s
WHERE s.pipeline_id = @pipeline_id AND s.number > @number AND s.state = 'applied' AND s.backlog_id <> @backlog_id;

-- name: VoidUselessStages :exec
UPDATE georefresh.stage SET state = 'void'
WHERE number IN (
    SELECT s.number FROM georefresh.stage s
    WHERE s.pipeline_id = @pipeline_id AND s.state IN ('open', 'ready')
      AND (s.opened_at < now() - @abandoned_after::interval
           OR NOT EXISTS (SELECT FROM georefresh.change c WHERE c.id = s.change_id))
    FOR UPDATE OF s SKIP LOCKED);

-- name: DeleteSettledStages :exec
-- An applied stage stays while an older one may still be applied, as the record of which keys it read.
WITH settled AS (
    DELETE FROM georefresh.stage WHERE number IN (
        SELECT s.number FROM georefresh.stage s
        WHERE s.pipeline_id = $1 AND (s.state = 'void' OR s.state = 'applied' AND NOT EXISTS (
            SELECT FROM georefresh.stage older
            WHERE older.pipeline_id = $1 AND older.number < s.number AND older.backlog_id <> s.backlog_id
              AND older.state IN ('open', 'ready')))
        FOR UPDATE OF s SKIP LOCKED)
    RETURNING number)
DELETE FROM georefresh.stage_row WHERE stage = ANY (ARRAY(SELECT number FROM settled));

-- name: DeleteStageRows :exec
DELETE FROM georefresh.stage_row WHERE stage = $1;

-- name: DeleteLeftRows :exec
DELETE FROM georefresh.stage_row WHERE stage = $1 AND kind = 'left';

-- name: DeleteStrayStageRows :exec
-- A worker that is killed between writing a stage's rows and sealing it may leave them behind a stage that is gone.
WITH RECURSIVE staged(number) AS (
    SELECT min(r.stage) FROM georefresh.stage_row r
    UNION ALL
    SELECT (SELECT min(r.stage) FROM georefresh.stage_row r WHERE r.stage > staged.number) FROM staged WHERE staged.number IS NOT NULL)
DELETE FROM georefresh.stage_row WHERE ctid = ANY (ARRAY(
    SELECT r.ctid FROM georefresh.stage_row r
    WHERE r.stage = ANY (ARRAY(SELECT staged.number FROM staged EXCEPT SELECT s.number FROM georefresh.stage s))
    FOR UPDATE SKIP LOCKED));
