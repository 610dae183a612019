-- name: NoteTroubles :many
-- Brings the notices up to the pipelines' state, and returns the channels that may have something to be told.
-- It is one statement, so no worker acts on what it read a while ago. It writes nothing while nothing changes.
WITH trouble AS (
    SELECT p.name AS pipeline, t.condition, left(string_agg(t.detail, '; '), 2000) AS detail
    FROM (
        SELECT f.id AS pipeline_id, 'failed' AS condition, f.failure AS detail FROM georefresh.pipeline f WHERE f.failure IS NOT NULL
        UNION ALL
        SELECT h.pipeline_id, 'held', format('the pending change would delete %s of the layer''s %s rows', h.deletes, h.layer_rows)
        FROM georefresh.hold h WHERE h.decision IS NULL
        UNION ALL
        SELECT g.pipeline_id, 'held', format('gate %s: %s', g.gate, g.reason) FROM georefresh.gate_hold g WHERE g.decision IS NULL
        UNION ALL
        SELECT v.pipeline_id, 'drifting', format('verify found %s missing, %s extra and %s different keys', v.missing, v.extra, v.different)
            || CASE WHEN v.unexplained THEN ', and a checksum that no key accounts for' ELSE '' END
            || coalesce(', and drift in the rollups ' || nullif(array_to_string(v.rollups, ', '), ''), '')
        FROM georefresh.verdict v WHERE v.drifting AND (v.quiet_until IS NULL OR v.quiet_until <= now())
    ) t JOIN georefresh.pipeline p ON p.id = t.pipeline_id
    GROUP BY p.name, t.condition
), begun AS (
    INSERT INTO georefresh.notice (channel, pipeline, condition, detail)
    SELECT c.key, t.pipeline, t.condition, t.detail FROM trouble t, jsonb_each(@channels::jsonb) c
    WHERE c.value @> jsonb_build_object('pipelines', ARRAY[t.pipeline], 'events', ARRAY[t.condition])
    ORDER BY 1, 2, 3
    ON CONFLICT DO NOTHING
    RETURNING channel
), changed AS (
    UPDATE georefresh.notice n SET ended_at = CASE WHEN n.ended_at IS NULL THEN now() END
    WHERE (n.ended_at IS NULL) <> EXISTS (SELECT FROM trouble t WHERE t.pipeline = n.pipeline AND t.condition = n.condition)
    RETURNING n.channel
), forgotten AS (
    DELETE FROM georefresh.notice n WHERE n.ended_at < now() - @keep::interval
)
SELECT n.channel FROM georefresh.notice n WHERE (NOT n.told OR n.ended_at IS NOT NULL) AND n.not_before <= now()
UNION SELECT channel FROM begun UNION SELECT channel FROM changed;

-- name: LeaseNotice :one
UPDATE georefresh.notice n SET not_before = now() + @term::interval, attempts = attempts + 1
WHERE n.incident = (
    SELECT due.incident FROM georefresh.notice due
    WHERE due.channel = @channel AND (NOT due.told OR due.ended_at IS NOT NULL) AND due.not_before <= now()
      AND (due.pipeline = ANY (@pipelines::text[]) OR NOT EXISTS (SELECT FROM georefresh.pipeline p WHERE p.name = due.pipeline))
    ORDER BY due.not_before LIMIT 1 FOR UPDATE SKIP LOCKED)
RETURNING n.*, (NOT EXISTS (SELECT FROM georefresh.pipeline p WHERE p.name = n.pipeline))::boolean AS removed;

-- name: MarkTold :exec
UPDATE georefresh.notice SET told = true, attempts = 0, not_before = now() WHERE incident = $1;

-- name: PutOffNotice :exec
UPDATE georefresh.notice SET not_before = now() + @wait::interval WHERE incident = @incident;

-- name: DeleteNotice :exec
DELETE FROM georefresh.notice WHERE incident = $1;
