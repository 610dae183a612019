-- name: ColumnDecisions :many
SELECT name, decision FROM georefresh.column_decision WHERE pipeline_id = $1;

-- name: DecideColumns :exec
INSERT INTO georefresh.column_decision (pipeline_id, name, decision)
SELECT @pipeline_id, unnest(@names::text[]), @decision
ON CONFLICT (pipeline_id, name) DO UPDATE SET decision = excluded.decision;

-- name: KeepColumnDecisions :exec
DELETE FROM georefresh.column_decision WHERE pipeline_id = @pipeline_id AND name <> ALL (coalesce(@names::text[], '{}'));
