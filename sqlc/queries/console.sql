-- name: RecentQuality :one
SELECT count(*) AS batches, coalesce(sum(clean), 0)::bigint AS clean, coalesce(sum(repaired), 0)::bigint AS repaired,
       coalesce(sum(snapped), 0)::bigint AS snapped
FROM (SELECT clean, repaired, snapped FROM georefresh.batch WHERE pipeline_id = $1 ORDER BY number DESC LIMIT @most) b;

-- name: RecentRows :many
-- A slot is a span of so many seconds, counted from 1970.
SELECT floor(extract(epoch FROM applied_at) / @seconds::integer)::bigint AS slot, sum(changed)::bigint AS changed
FROM (SELECT applied_at, inserted + updated + deleted AS changed FROM georefresh.batch
      WHERE pipeline_id = @pipeline_id ORDER BY number DESC LIMIT @most) b
WHERE applied_at >= @since GROUP BY 1;

-- name: LettersVersion :one
-- A letter is never edited, only replaced by a later batch's.
SELECT concat_ws('-', max(pipeline_id), count(*), max(batch))::text AS version FROM georefresh.dead_letter WHERE pipeline_id = $1;

-- name: LatestLetters :many
SELECT key, left(reason, 1000)::text AS reason, batch, failed_at,
       (CASE WHEN octet_length(geom) <= @most_bytes::integer THEN geom END)::bytea AS geom
FROM georefresh.dead_letter WHERE pipeline_id = @pipeline_id ORDER BY batch DESC, key LIMIT @most;
