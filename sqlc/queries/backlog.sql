-- name: OpenBacklog :one
INSERT INTO georefresh.backlog (pipeline_id, generation, kind, filter, layer_rows, deleted, opened_at, reaches)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
RETURNING id;

-- name: BacklogByID :one
SELECT * FROM georefresh.backlog WHERE id = $1;

-- name: ExpectDeletes :exec
UPDATE georefresh.backlog SET expected_deletes = deleted + @pending WHERE id = @id;

-- name: SetLayerRows :exec
UPDATE georefresh.backlog SET layer_rows = $2 WHERE id = $1;

-- name: TouchBacklog :exec
UPDATE georefresh.backlog SET deleted = deleted + @deleted, touched_at = now() WHERE id = @id;

-- name: DeleteBacklog :exec
DELETE FROM georefresh.backlog WHERE id = $1;

-- name: DeleteRefreshBacklogs :exec
DELETE FROM georefresh.backlog WHERE pipeline_id = $1 AND kind = 'refresh' AND id <> @keep;

-- name: AddChange :one
INSERT INTO georefresh.change (backlog_id, keys, after_key, last_key, size, slow, from_version, checkpoint, more)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
RETURNING id;

-- name: ChangeByID :one
SELECT sqlc.embed(c), sqlc.embed(b)
FROM georefresh.change c JOIN georefresh.backlog b ON b.id = c.backlog_id
WHERE c.id = $1;

-- name: TakeChange :one
DELETE FROM georefresh.change WHERE id = $1
RETURNING *;

-- name: OpenChanges :many
-- Lists of keys hold a backfill's deletes. They go first, and the ranges only after them.
SELECT c.id FROM georefresh.change c
WHERE c.backlog_id = @backlog_id
  AND (c.keys IS NOT NULL) = EXISTS (
      SELECT FROM georefresh.change k WHERE k.backlog_id = @backlog_id AND k.keys IS NOT NULL)
ORDER BY c.id LIMIT @most;

-- name: CountChanges :one
SELECT count(*) FROM georefresh.change WHERE backlog_id = $1;

-- name: RowsLeft :one
SELECT coalesce(sum(size), 0)::bigint FROM georefresh.change WHERE backlog_id = $1;

-- name: QueuedKeys :many
SELECT key FROM georefresh.queue WHERE pipeline_id = $1 AND slow = $2 AND NOT revisit LIMIT @most;

-- name: HasQueued :one
SELECT EXISTS (SELECT FROM georefresh.queue WHERE pipeline_id = $1);

-- name: CountQueued :one
SELECT count(*) FROM georefresh.queue WHERE pipeline_id = $1;

-- name: HoldOf :one
SELECT * FROM georefresh.hold WHERE pipeline_id = $1 AND backfill = $2;

-- name: Holds :many
SELECT * FROM georefresh.hold WHERE pipeline_id = $1 ORDER BY backfill;

-- name: PlaceHold :exec
INSERT INTO georefresh.hold (pipeline_id, backfill, filter, deletes, applied, layer_rows, part) VALUES ($1, $2, $3, $4, $5, $6, $7)
ON CONFLICT (pipeline_id, backfill) DO UPDATE
SET filter = excluded.filter, deletes = excluded.deletes, applied = excluded.applied, layer_rows = excluded.layer_rows, part = excluded.part, decision = NULL;

-- name: DecideHolds :many
UPDATE georefresh.hold SET decision = @decision::text
WHERE pipeline_id = @pipeline_id AND (decision IS NULL OR NOT @only_open::boolean)
RETURNING *;

-- name: ClearHold :exec
-- Work on the whole layer settles a hold on any part of it.
DELETE FROM georefresh.hold WHERE pipeline_id = $1 AND backfill = $2 AND (filter = $3 OR $3 = '{}');

-- name: DropBacklog :exec
-- A refresh's backlog stays if the checkpoint is in the middle of it.
WITH dropped AS (
    DELETE FROM georefresh.backlog b
    WHERE b.id = $1 AND NOT (b.kind = 'refresh' AND EXISTS (
        SELECT FROM georefresh.pipeline p WHERE p.id = b.pipeline_id AND p.open_backlog = b.id))
    RETURNING b.id, b.pipeline_id)
UPDATE georefresh.pipeline p SET open_backlog = NULL FROM dropped d WHERE p.id = d.pipeline_id AND p.open_backlog = d.id;
