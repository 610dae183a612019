-- time_at is the place of the time column in a key. A transaction's time zone is UTC, so the cast gives the column's time.

-- name: JudgeArrivals :exec
-- Only a row that is new to the target can be late. A key in the queue has been here before, and came in time then.
-- One that is past keep is filed only if the source has no copy, or else an update of an old table would file all of it.
WITH arrivals AS (
    SELECT d.n, CASE WHEN d.op = 'insert' THEN d.new_hash END AS new_hash, (d.key::text[])[@time_at::integer]::timestamptz AS dated, l.standing, l.hash,
        @as_it_comes::boolean AND (
            SELECT true FROM georefresh.queue q
            WHERE q.pipeline_id = @pipeline_id AND left(q.key, 400) = left(d.key, 400) AND q.key = d.key LIMIT 1) IS NULL AS fresh
    FROM georefresh_delta d LEFT JOIN LATERAL (
        SELECT a.standing, a.hash FROM georefresh.late_arrival a
        WHERE a.pipeline_id = @pipeline_id AND left(a.key, 400) = left(d.key, 400) AND a.key = d.key LIMIT 1) l ON true
    WHERE d.op IN ('insert', 'slow') AND d.old_active IS NULL),
judged AS (
    SELECT n, new_hash, standing IS NOT NULL AND hash IS NOT DISTINCT FROM new_hash AS repeated, CASE
            WHEN dated < @first_date::timestamptz OR dated >= @last_date::timestamptz THEN 'dead'
            WHEN dated < @kept_from::timestamptz THEN CASE
                WHEN standing IS NOT NULL THEN 'known'
                WHEN fresh AND dated < @horizon::timestamptz AND @only_copy::boolean THEN 'past_keep'
                ELSE 'unkept' END
            WHEN @restoring::boolean OR standing = 'admitted' THEN NULL
            WHEN standing = 'dropped' THEN 'known'
            WHEN dated > @latest::timestamptz THEN 'ahead'
            WHEN dated < @horizon::timestamptz AND (fresh OR standing IS NOT NULL) THEN 'old'
        END AS verdict
    FROM arrivals)
UPDATE georefresh_delta d
SET op = CASE WHEN j.verdict IN ('dead', 'known', 'unkept') THEN j.verdict WHEN j.repeated THEN 'known' ELSE 'late' END,
    reason = CASE WHEN j.verdict = 'dead' THEN @undated::text ELSE j.verdict END, new_hash = j.new_hash
FROM judged j WHERE d.n = j.n AND j.verdict IS NOT NULL;

-- name: RecallAdmitted :exec
-- The admitted rows that the source no longer has are written as they came.
UPDATE georefresh_delta d SET op = 'insert', quality = 'clean', new_active = r.active, new_vals = r.vals, new_geom = r.geom,
    new_hash = georefresh.row_hash(r.vals, r.geom)
FROM (
    SELECT gone.n, l.active, l.geom,
        ARRAY(SELECT l.payload ->> c.name FROM unnest(@names::text[]) WITH ORDINALITY c(name, place) ORDER BY c.place) AS vals
    FROM georefresh_delta gone, LATERAL (
        SELECT * FROM georefresh.late_arrival a
        WHERE a.pipeline_id = @pipeline_id AND left(a.key, 400) = left(gone.key, 400) AND a.key = gone.key LIMIT 1) l
    WHERE gone.old_active IS NULL AND gone.new_active IS NULL AND gone.op NOT IN ('dead', 'slow')
      AND l.standing = 'admitted' AND l.hash IS NOT NULL) r
WHERE d.n = r.n;

-- name: ClearArrivals :exec
-- A bad version leaves the one before on file, unless that was to be admitted: then the dead letter stands for it.
DELETE FROM georefresh.late_arrival WHERE id = ANY (ARRAY(
    SELECT (SELECT l.id FROM georefresh.late_arrival l
            WHERE l.pipeline_id = @pipeline_id AND left(l.key, 400) = left(d.key, 400) AND l.key = d.key AND (l.standing = 'admitted'
                OR d.op NOT IN ('dead', 'rejected') AND (d.new_active IS NOT NULL OR d.op = 'late' OR @by_deletes::boolean)) LIMIT 1)
    FROM georefresh_delta d
    WHERE d.op NOT IN ('known', 'slow', 'later') AND EXISTS (SELECT FROM georefresh.late_arrival any_row WHERE any_row.pipeline_id = @pipeline_id)));

-- name: FileArrivals :exec
WITH filed AS (
    INSERT INTO georefresh.late_arrival (pipeline_id, batch, key, dated, reason, active, payload, geom, hash)
    SELECT @pipeline_id, @batch, d.key, (d.key::text[])[@time_at::integer]::timestamptz, d.reason,
        d.new_active, jsonb_object(@names::text[], d.new_vals), d.new_geom, d.new_hash
    FROM georefresh_delta d WHERE d.op = 'late')
UPDATE georefresh.batch b SET late = @late, past_keep = @past_keep WHERE b.pipeline_id = @pipeline_id AND b.number = @batch;

-- name: CountArrivals :one
SELECT count(*) FROM georefresh.late_arrival WHERE pipeline_id = $1 AND standing <> 'dropped';

-- name: Arrivals :many
SELECT a.key, a.dated, a.reason, a.standing, a.payload, coalesce(ST_AsEWKT(a.geom::geometry, 20), '')::text AS geometry, a.batch, a.arrived_at
FROM georefresh.late_arrival a WHERE a.id = ANY (@ids::bigint[]) ORDER BY a.dated, a.id;

-- name: SelectArrivals :many
SELECT a.id FROM georefresh.late_arrival a
WHERE a.pipeline_id = @pipeline_id AND a.dated >= @dated_from AND a.dated < @dated_to AND @reason::text IN ('', a.reason)
  AND (a.standing = 'dropped') = @dropped::boolean
ORDER BY a.dated, a.id;

-- name: ArrivalByKey :many
SELECT l.id FROM unnest(@spellings::text[]) k(key), LATERAL (
    SELECT a.id FROM georefresh.late_arrival a
    WHERE a.pipeline_id = @pipeline_id AND left(a.key, 400) = left(k.key, 400) AND a.key = k.key LIMIT 1) l
LIMIT 1;

-- name: AdmitArrivals :many
UPDATE georefresh.late_arrival SET standing = 'admitted' WHERE id = ANY (@ids::bigint[]) AND dated >= @kept_from RETURNING id, key;

-- name: DropArrivals :execrows
UPDATE georefresh.late_arrival SET standing = 'dropped' WHERE id = ANY (@ids::bigint[]) AND standing <> 'dropped';

-- name: OutcomeOfArrivals :one
-- How many of those that were admitted are still on file, and how many have become dead letters.
SELECT (SELECT count(*) FROM georefresh.late_arrival a WHERE a.id = ANY (@ids::bigint[])) AS waiting,
    (SELECT count(*) FROM unnest(@keys::text[]) k(key) WHERE (
        SELECT true FROM georefresh.dead_letter l
        WHERE l.pipeline_id = @pipeline_id AND left(l.key, 400) = left(k.key, 400) AND l.key = k.key AND l.batch > @after LIMIT 1)) AS failed;

-- name: PruneArrivals :many
-- One that can never be admitted stays for the pipeline's retention, for somebody to see it.
DELETE FROM georefresh.late_arrival WHERE id = ANY (ARRAY(
    SELECT a.id FROM georefresh.late_arrival a
    WHERE a.pipeline_id = @pipeline_id AND a.arrived_at < now() - @retention::interval
      AND (a.dated < @kept_from OR a.dated > @latest AND a.arrived_at < now() - @keep::interval)
    LIMIT @most FOR UPDATE SKIP LOCKED))
RETURNING key;

-- name: DeleteArrivals :exec
DELETE FROM georefresh.late_arrival WHERE pipeline_id = $1;

-- name: DroppedSince :one
-- The rows that have gone with their partitions after a batch.
SELECT coalesce(sum(deleted), 0)::bigint FROM georefresh.batch WHERE pipeline_id = $1 AND kind = 'retention' AND number > $2;
