-- name: SetPressure :execrows
UPDATE georefresh.pipeline
SET pressure = @mode::text, pressure_cause = @cause, pressure_since = CASE WHEN @mode::text <> '' THEN now() END
WHERE id = @id AND pressure <> @mode::text;

-- name: CountPutOff :one
SELECT count(*) FILTER (WHERE unsnapped) AS unsnapped, count(track) AS track_ends FROM georefresh.queue WHERE pipeline_id = $1;

-- name: LandUnsnapped :execrows
-- A row that may differ from the target's only by its snapping goes on waiting, or a mere
-- read would undo that. The distance is too costly to measure between large shapes.
UPDATE georefresh_delta SET quality = 'unsnapped', op = CASE
        WHEN (old_active, old_vals, old_geom) IS NOT DISTINCT FROM (new_active, new_vals, new_geom) THEN 'same'
        WHEN old_active AND NOT new_active THEN 'delete'
        WHEN old_active IS NULL OR new_active AND NOT old_active THEN 'insert'
        ELSE 'update' END
WHERE op = 'slow' AND new_geom IS NOT NULL AND CASE
    WHEN (old_active, old_vals) IS DISTINCT FROM (new_active, new_vals) OR old_geom IS NULL OR old_geom = new_geom THEN true
    WHEN ST_SRID(old_geom::geometry) <> ST_SRID(new_geom::geometry) OR ST_HasArc(old_geom::geometry) THEN true
    WHEN ST_NPoints(old_geom::geometry)::bigint * ST_NPoints(new_geom::geometry) > 1000000 THEN false
    ELSE coalesce(ST_HausdorffDistance(old_geom::geometry, new_geom::geometry) > 2 * @snap::float8, true) END;

-- name: MarkUnsnapped :exec
INSERT INTO georefresh.queue (pipeline_id, stage, key, slow, was_active, unsnapped)
SELECT $1, $2, key, true, new_active, true FROM georefresh_delta
WHERE quality = 'unsnapped' AND op IN ('insert', 'update', 'delete', 'same');

-- name: QueuedBesideEnds :many
SELECT key FROM georefresh.queue WHERE pipeline_id = $1 AND slow = $2 AND NOT revisit AND track IS NULL LIMIT @most;

-- name: HasQueuedBesideEnds :one
SELECT EXISTS (SELECT FROM georefresh.queue WHERE pipeline_id = $1 AND track IS NULL);

-- name: TakeTrackEnds :many
DELETE FROM georefresh.queue WHERE ctid = ANY (ARRAY(
    SELECT e.ctid FROM (SELECT unnest(@tracks::text[]) AS track) t, LATERAL (
        SELECT q.ctid FROM georefresh.queue q
        WHERE q.pipeline_id = @pipeline_id AND left(q.track, 400) = left(t.track, 400) AND q.track = t.track
          AND q.reported_at >= @since::timestamptz AND q.reported_at < @until::timestamptz OFFSET 0) e))
RETURNING key, track::text, reported_at::timestamptz;

-- name: QueueReports :exec
-- One without a track is no end, and does not wait for the lag.
INSERT INTO georefresh.queue (pipeline_id, stage, key, slow, was_active, track, reported_at)
SELECT @pipeline_id, @stage, r.key, false, true, nullif(r.track, ''), r.at
FROM (SELECT unnest(@keys::text[]) AS key, unnest(@tracks::text[]) AS track, unnest(@times::timestamptz[]) AS at) r;

-- name: RecordShed :exec
WITH of_batch AS (
    UPDATE georefresh.batch b SET shed = cardinality(@keys::text[]) WHERE b.pipeline_id = @pipeline_id AND b.number = @batch),
of_pipeline AS (
    UPDATE georefresh.pipeline p SET shed = p.shed + cardinality(@keys::text[]) WHERE p.id = @pipeline_id)
INSERT INTO georefresh.shedding (pipeline_id, batch, track, every, earliest, latest, keys)
VALUES (@pipeline_id, @batch, @track, @every, @earliest, @latest, ARRAY(SELECT hashtextextended(unnest(@keys::text[]), 0)));

-- name: FoldShedding :exec
WITH expired AS (
    DELETE FROM georefresh.shedding s
    WHERE s.pipeline_id = @pipeline_id AND s.batch > 0 AND s.shed_at < now() - @retention::interval
    RETURNING s.batch, s.track, s.every, s.earliest, s.latest, s.shed_at)
INSERT INTO georefresh.shedding AS f (pipeline_id, batch, track, every, earliest, latest, shed_at)
SELECT @pipeline_id, 0, e.track, max(e.every) OVER (), min(e.earliest) OVER (), max(e.latest) OVER (), e.shed_at
FROM expired e ORDER BY e.batch DESC LIMIT 1
ON CONFLICT (pipeline_id, batch) DO UPDATE
SET track = excluded.track, every = greatest(f.every, excluded.every), shed_at = excluded.shed_at,
    earliest = least(f.earliest, excluded.earliest), latest = greatest(f.latest, excluded.latest);

-- name: ForgetShedding :exec
DELETE FROM georefresh.shedding WHERE pipeline_id = $1 AND shed_at < @before::timestamptz;

-- name: FoldedShedding :many
SELECT track, every, earliest, latest FROM georefresh.shedding WHERE pipeline_id = $1 AND batch = 0;

-- name: ExcuseShed :exec
-- Grouping needs no statistics to be fast, as a join would.
UPDATE georefresh.suspect SET standing = 'shed' WHERE ctid = ANY (ARRAY(
    SELECT max(k.place) FROM (
        SELECT hashtextextended(s.key, 0) AS hash, s.ctid AS place FROM georefresh.suspect s
        WHERE s.verification_id = @verification_id AND s.standing IN ('drift', 'doubtful') AND s.target_hash IS NULL
        UNION ALL
        SELECT unnest(h.keys), NULL FROM georefresh.shedding h WHERE h.pipeline_id = @pipeline_id) k
    GROUP BY k.hash HAVING count(k.place) BETWEEN 1 AND count(*) - 1));

-- name: ShedBefore :many
-- Those of the keys, by their places from 1, that the last batches with reports from that time have shed.
SELECT max(k.place)::integer FROM (
    SELECT hashtextextended(a.key, 0) AS hash, a.place FROM unnest(@keys::text[]) WITH ORDINALITY a(key, place)
    UNION ALL
    SELECT unnest(h.keys), NULL FROM (
        SELECT s.keys FROM georefresh.shedding s
        WHERE s.pipeline_id = @pipeline_id AND s.latest >= @earliest AND s.earliest <= @latest ORDER BY s.batch DESC LIMIT 100) h) k
GROUP BY k.hash HAVING count(k.place) BETWEEN 1 AND count(*) - 1;
