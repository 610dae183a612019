-- name: CreatePipeline :exec
INSERT INTO georefresh.pipeline (name) VALUES ($1) ON CONFLICT (name) DO NOTHING;

-- name: PipelineByName :one
SELECT * FROM georefresh.pipeline WHERE name = $1 AND owner IS NULL;

-- name: PipelineByID :one
SELECT * FROM georefresh.pipeline WHERE id = $1;

-- name: PipelineNames :many
-- It tells a layer's row by its name, since it also runs on a schema that is yet to be migrated.
SELECT name FROM georefresh.pipeline WHERE name NOT LIKE '%/%' ORDER BY name;

-- name: Clock :one
SELECT clock_timestamp()::timestamptz;

-- The first number of each advisory lock only keeps it apart from other programs' locks.

-- name: LockPipeline :exec
SELECT pg_advisory_xact_lock(1735552870, @id::integer);

-- name: SharePipeline :exec
SELECT pg_advisory_xact_lock_shared(1735552870, @id::integer);

-- name: LockReads :exec
SELECT pg_advisory_xact_lock(1735552871, @id::integer);

-- name: SetPaused :exec
UPDATE georefresh.pipeline SET paused = $2 WHERE id = $1;

-- name: SetFailure :exec
UPDATE georefresh.pipeline SET failure = @failure::text, failed_at = now() WHERE name = @name;

-- name: ClearFailure :exec
UPDATE georefresh.pipeline SET failure = NULL, failed_at = NULL WHERE id = $1 AND failure IS NOT NULL;

-- name: Restart :exec
WITH backlogs AS (DELETE FROM georefresh.backlog WHERE pipeline_id = @id),
     queued AS (DELETE FROM georefresh.queue WHERE pipeline_id = @id)
UPDATE georefresh.pipeline p
SET generation = generation + 1, baseline = 'due', baseline_reason = @reason, definition = @definition,
    checkpoint = @checkpoint, checkpoint_version = checkpoint_version + 1, open_backlog = NULL
WHERE p.id = @id;

-- name: OpenBaseline :exec
UPDATE georefresh.pipeline SET open_backlog = @backlog::bigint, baseline = @baseline WHERE id = @id;

-- name: FinishBaseline :exec
-- A baseline has read all that was committed before it was planned.
UPDATE georefresh.pipeline
SET baseline = 'done', baseline_reason = '', open_backlog = NULL, caught_up_at = greatest(caught_up_at, sqlc.narg(planned_at)::timestamptz)
WHERE id = $1;

-- name: MoveCheckpoint :execrows
UPDATE georefresh.pipeline
SET checkpoint = @checkpoint, checkpoint_version = checkpoint_version + 1, open_backlog = sqlc.narg(open_backlog),
    caught_up_at = coalesce(sqlc.narg(caught_up_at), caught_up_at)
WHERE id = @id AND checkpoint_version = @from_version;

-- name: MarkCaughtUp :execrows
UPDATE georefresh.pipeline SET caught_up_at = greatest(caught_up_at, @at::timestamptz)
WHERE id = @id AND checkpoint_version = @version;

-- name: NextBatch :one
UPDATE georefresh.pipeline
SET last_batch = last_batch + 1, active_rows = active_rows + @active_rows, stored_rows = stored_rows + @stored_rows,
    checksum = georefresh.wrap(checksum::numeric + @checksum::bigint)
WHERE id = @id
RETURNING last_batch, checksum;

-- name: Recount :exec
-- The corrections come from one snapshot, so batches may commit meanwhile, but another recount may not.
-- The last batch's record gets the checksum too, since a rollback to that batch is held against it.
WITH counted AS (
    UPDATE georefresh.pipeline p
    SET active_rows = p.active_rows + @active_rows, stored_rows = p.stored_rows + @stored_rows,
        checksum = georefresh.wrap(p.checksum::numeric + @checksum::bigint), recounts = p.recounts + 1
    WHERE p.id = @id AND p.recounts = @recounts
    RETURNING p.id, p.last_batch, p.checksum)
UPDATE georefresh.batch b SET checksum = c.checksum FROM counted c WHERE b.pipeline_id = c.id AND b.number = c.last_batch;

-- name: ZeroTotals :exec
UPDATE georefresh.pipeline SET active_rows = 0, stored_rows = 0, checksum = 0, recounts = recounts + 1 WHERE id = $1;

-- name: DeletePipeline :exec
WITH versions AS (DELETE FROM georefresh.version WHERE pipeline_id = $1),
     letters AS (DELETE FROM georefresh.dead_letter WHERE pipeline_id = $1),
     queued AS (DELETE FROM georefresh.queue WHERE pipeline_id = $1),
     shapes AS (DELETE FROM georefresh.outbox_shape
                WHERE pipeline_id = ANY (ARRAY(SELECT id FROM georefresh.pipeline WHERE $1 IN (id, owner)))),
     staged AS (DELETE FROM georefresh.stage_row
                WHERE stage IN (SELECT number FROM georefresh.stage WHERE pipeline_id = $1))
DELETE FROM georefresh.pipeline p WHERE p.id = $1;

-- name: DefinitionByNumber :one
SELECT * FROM georefresh.definition WHERE pipeline_id = $1 AND number = $2;

-- name: AgeOfFile :one
SELECT coalesce(bool_or(hash = @hash AND replaced_at > @written_at::timestamptz), false)::boolean AS replaced_since,
       coalesce(bool_or(replaced_at IS NULL AND written_at > @written_at::timestamptz), false)::boolean AS older
FROM georefresh.definition WHERE pipeline_id = @pipeline_id;

-- name: AddDefinition :exec
WITH replaced AS (
    UPDATE georefresh.definition SET replaced_at = @replaced_at::timestamptz
    WHERE pipeline_id = @pipeline_id AND replaced_at IS NULL)
INSERT INTO georefresh.definition (pipeline_id, number, hash, settings, layout, written_at)
VALUES (@pipeline_id, @number, @hash, @settings, @layout, coalesce(
    (SELECT d.written_at FROM georefresh.definition d WHERE d.pipeline_id = @pipeline_id AND d.replaced_at IS NULL AND d.hash = @hash),
    @written_at::timestamptz));

-- name: OtherWriters :many
SELECT p.name FROM georefresh.pipeline p
JOIN georefresh.definition d ON d.pipeline_id = p.id AND d.number = p.definition
WHERE p.name <> @name AND d.layout ->> 'target' = @target::text;

-- name: HasLooseEnds :one
-- Whether a run that applies nothing has work left all the same.
SELECT (p.pruned_at < now() - @prune_every::interval OR p.failure IS NOT NULL
    OR EXISTS (SELECT FROM georefresh.outbox o WHERE o.pipeline_id = p.id AND o.tiles IS NULL)
    OR EXISTS (SELECT FROM georefresh.batch b WHERE b.pipeline_id = p.id AND b.smoke_failure IS NULL)
    OR EXISTS (SELECT FROM georefresh.batch b WHERE b.pipeline_id = p.id AND NOT b.reported)
    OR EXISTS (
        SELECT FROM georefresh.consumer c
        WHERE c.pipeline_id = p.id AND c.name = ANY (@consumers::text[]) AND c.delivered < greatest(p.outbox_pruned,
            (SELECT max(o.batch) FROM georefresh.outbox o WHERE o.pipeline_id = p.id))))::boolean
FROM georefresh.pipeline p WHERE p.id = @id;

-- name: NoteFootprint :exec
INSERT INTO georefresh.footprint (pipeline_id, name) VALUES ($1, $2) ON CONFLICT (pipeline_id, name) DO UPDATE SET noted_at = now();

-- name: Footprints :many
SELECT name FROM georefresh.footprint WHERE pipeline_id = $1 AND name <> @kept AND noted_at <= now() - @age::interval;

-- name: ForgetFootprint :exec
DELETE FROM georefresh.footprint WHERE pipeline_id = $1 AND name = $2;

-- name: ClaimFollower :execrows
UPDATE georefresh.pipeline SET follower = @follower::text, followed_until = now() + @term::interval
WHERE id = @id AND (follower IS NULL OR follower = @follower::text OR followed_until < now());

-- name: ResignFollower :exec
UPDATE georefresh.pipeline SET follower = NULL, followed_until = NULL WHERE id = @id AND follower = @follower::text;
