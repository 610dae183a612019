-- name: RollupsOf :many
-- Not to_regclass, which fails for a role that may not use the table's schema.
SELECT r.id, r.plan, r.regions_mark, r.miscounted,
       EXISTS (SELECT FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
               WHERE c.oid = r.table_oid::oid
                 AND r.name = format('"%s"."%s"', replace(n.nspname, '"', '""'), replace(c.relname, '"', '""'))) AS present
FROM georefresh.rollup r WHERE r.pipeline_id = $1 ORDER BY r.id;

-- name: SetRollups :exec
UPDATE georefresh.pipeline SET rollups = sqlc.narg(rollups), rollups_written_at = @written_at::timestamptz WHERE id = @id;

-- name: SaveRollup :one
INSERT INTO georefresh.rollup AS r (pipeline_id, name, plan) VALUES ($1, $2, $3)
ON CONFLICT (name) DO UPDATE SET plan = excluded.plan, regions_mark = '' WHERE r.pipeline_id = excluded.pipeline_id
RETURNING id;

-- name: SetRollupTable :exec
UPDATE georefresh.rollup SET table_oid = $2 WHERE id = $1;

-- name: SetRegionsMark :exec
UPDATE georefresh.rollup SET regions_mark = $2 WHERE id = $1;

-- name: SetMiscounted :exec
UPDATE georefresh.rollup SET miscounted = $2 WHERE id = $1 AND miscounted <> $2;

-- name: DeleteRollup :exec
DELETE FROM georefresh.rollup WHERE id = $1;

-- name: ActiveColumnsOf :many
-- The flag of a table that is a pipeline's target, and has soft deletes.
SELECT (d.settings -> 'target' ->> 'active_column')::text FROM georefresh.pipeline p
JOIN georefresh.definition d ON d.pipeline_id = p.id AND d.number = p.definition
WHERE d.layout ->> 'target' = @target::text AND d.settings -> 'target' ->> 'deletes' = 'soft';
