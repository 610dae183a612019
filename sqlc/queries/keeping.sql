-- name: SetKeeping :exec
UPDATE georefresh.pipeline
SET keep = @keep, adopt = @adopt, history_retention = @history_retention, keeping_written_at = @written_at::timestamptz
WHERE id = @id AND definition = @definition AND coalesce(keeping_written_at <= @written_at::timestamptz, true);
