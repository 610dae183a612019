-- name: CheckpointAfter :one
-- Where a stage leaves the checkpoint, if its backlog goes on, and it is either the next to move the checkpoint or the last that has.
SELECT sqlc.embed(b), coalesce(c.checkpoint, p.checkpoint)::jsonb AS checkpoint
FROM georefresh.pipeline p
JOIN georefresh.backlog b ON b.pipeline_id = p.id AND b.kind = 'refresh'
LEFT JOIN georefresh.stage s ON s.number = @stage::bigint AND s.state = 'ready'
LEFT JOIN georefresh.change c ON c.id = s.change_id AND c.backlog_id = b.id
WHERE p.id = @pipeline_id AND p.checkpoint_version = CASE
    WHEN b.moved_by = @stage::bigint THEN b.moved_to
    WHEN c.more AND c.checkpoint <> p.checkpoint THEN CASE WHEN c.after_stage = b.moved_by THEN b.moved_to ELSE c.from_version END
END;

-- name: AddChangeAfter :one
INSERT INTO georefresh.change (backlog_id, keys, size, slow, from_version, after_stage, checkpoint, more)
SELECT b.id, @keys::text[], cardinality(@keys::text[]), false, -1, @stage::bigint, @checkpoint::jsonb, @more::boolean
FROM georefresh.backlog b WHERE b.id = @backlog_id FOR KEY SHARE
RETURNING id;

-- name: NoteMove :exec
UPDATE georefresh.backlog SET moved_by = @stage::bigint, moved_to = @version::bigint WHERE id = @id;

-- name: DeleteStrandedChanges :exec
-- Those that follow a stage which is not the last to have moved the checkpoint, and never will be.
DELETE FROM georefresh.change WHERE id IN (
    SELECT c.id FROM georefresh.backlog b JOIN georefresh.change c ON c.backlog_id = b.id
    WHERE b.pipeline_id = $1 AND b.kind = 'refresh' AND c.after_stage <> coalesce(b.moved_by, 0)
      AND NOT EXISTS (
          SELECT FROM georefresh.stage s JOIN georefresh.change earlier ON earlier.id = s.change_id
          WHERE s.number = c.after_stage AND s.state = 'ready')
    FOR UPDATE OF c SKIP LOCKED);
