-- name: BeginMaintenance :execrows
INSERT INTO georefresh.maintenance AS m (pipeline_id, run, held_until, budget)
VALUES (@pipeline_id, @run, now() + @lease::interval, @budget)
ON CONFLICT (pipeline_id) DO UPDATE SET run = excluded.run, held_until = excluded.held_until, budget = excluded.budget, deadline = NULL
WHERE m.run = excluded.run OR m.held_until <= now();

-- name: HoldMaintenance :one
UPDATE georefresh.maintenance m SET held_until = now() + @lease::interval, deadline = coalesce(m.deadline, now() + m.budget)
FROM georefresh.pipeline p
WHERE m.pipeline_id = @pipeline_id AND m.run = @run AND p.id = m.pipeline_id
RETURNING m.budget, (m.deadline - now())::interval AS remaining, p.paused;

-- name: EndMaintenance :exec
UPDATE georefresh.maintenance SET held_until = now(), ended_at = now() WHERE pipeline_id = $1 AND run = $2;

-- name: LastMaintenance :one
SELECT run, ended_at, (held_until > now())::boolean AS running FROM georefresh.maintenance WHERE pipeline_id = $1;

-- name: PlanChores :exec
-- A chore that is left from an earlier run keeps its turn. One that has proved too long rests until the budget is larger.
WITH needed AS (
    SELECT n, (@kinds::text[])[n] AS kind, (@objects::text[])[n] AS object FROM generate_subscripts(@kinds::text[], 1) n),
needless AS (
    DELETE FROM georefresh.chore c
    WHERE c.pipeline_id = @pipeline_id AND NOT EXISTS (SELECT FROM needed WHERE needed.kind = c.kind AND needed.object = c.object))
INSERT INTO georefresh.chore AS c (pipeline_id, kind, object)
SELECT @pipeline_id, needed.kind, needed.object FROM needed ORDER BY n
ON CONFLICT (pipeline_id, kind, object) DO UPDATE SET state = 'due', reason = ''
WHERE c.overran < @budget::interval OR c.tried_at < now() - @rest::interval;

-- name: AddChore :exec
INSERT INTO georefresh.chore (pipeline_id, kind, object) VALUES ($1, $2, $3)
ON CONFLICT (pipeline_id, kind, object) DO UPDATE SET state = 'due', reason = '';

-- name: Chores :many
SELECT kind, object, state, reason FROM georefresh.chore WHERE pipeline_id = $1 ORDER BY turn;

-- name: KeepChore :exec
UPDATE georefresh.chore SET state = @state, reason = @reason, overran = '0', tried_at = now()
WHERE pipeline_id = @pipeline_id AND kind = @kind AND object = @object;

-- name: PutOffChore :exec
UPDATE georefresh.chore SET state = @state, reason = @reason, overran = @overran, tried_at = now(), turn = DEFAULT
WHERE pipeline_id = @pipeline_id AND kind = @kind AND object = @object;

-- name: DeleteChore :exec
DELETE FROM georefresh.chore WHERE pipeline_id = $1 AND kind = $2 AND object = $3;

-- name: NoteSorted :exec
INSERT INTO georefresh.sorted_partition (pipeline_id, relation) VALUES ($1, $2) ON CONFLICT DO NOTHING;

-- name: SortedPartitions :many
SELECT relation FROM georefresh.sorted_partition WHERE pipeline_id = $1;

-- name: ForgetSorted :exec
DELETE FROM georefresh.sorted_partition WHERE pipeline_id = @pipeline_id AND relation <> ALL (@kept::oid[]);
