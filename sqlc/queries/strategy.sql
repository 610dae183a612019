-- name: KeepFirstRows :exec
-- A repair may rewrite a row, since the checksum has shown that somebody else wrote it. So may the snapping
-- that was put off, but not with a shape that has moved further than that would take it.
UPDATE georefresh_delta d SET op = 'same', new_active = old_active, old_vals = NULL, old_geom = NULL, new_vals = NULL, new_geom = NULL
WHERE op <> 'same' AND (old_active OR op = 'update') AND NOT (@repairing::boolean AND new_active IS TRUE)
  AND (op IN ('slow', 'update') AND new_active AND old_vals = new_vals AND (
      SELECT q.unsnapped FROM georefresh.queue q
      WHERE q.pipeline_id = @pipeline_id AND left(q.key, 400) = left(d.key, 400) AND q.key = d.key LIMIT 1)
      AND (op = 'slow' AND new_geom IS NULL
          OR ST_Expand(old_geom::geometry, 2 * @snap::float8) ~ new_geom::geometry AND ST_Expand(new_geom::geometry, 2 * @snap::float8) ~ old_geom::geometry)
  ) IS NOT TRUE;

-- name: KeepSample :exec
INSERT INTO georefresh.sample (pipeline_id, batch, keys, new_active, new_hash)
SELECT @pipeline_id, @batch, array_agg(key), array_agg(new_active), array_agg(new_hash)
FROM (SELECT key, new_active, new_hash FROM georefresh_delta WHERE op IN ('insert', 'update', 'delete') ORDER BY random() LIMIT @most) d
HAVING count(*) > 0;

-- name: DeletedUnrecorded :one
-- Whether a later batch may have deleted rows without keeping their keys.
SELECT (EXISTS (SELECT FROM georefresh.sample s WHERE s.pipeline_id = @pipeline_id AND s.batch > @after)
    AND EXISTS (SELECT FROM georefresh.batch b WHERE b.pipeline_id = @pipeline_id AND b.number > @after AND b.deleted > 0))::boolean;

-- name: LetInboxGo :execrows
-- It stops at the first row that a rollback can undo, since the refresh after that would need it again.
DELETE FROM georefresh.inbox_row WHERE ctid = ANY (ARRAY(
    SELECT i.ctid FROM georefresh.inbox_row i
    WHERE i.pipeline_id = @pipeline_id AND NOT i.keyless AND i.seq <= coalesce((
            SELECT u.seq - 1 FROM georefresh.inbox_row u
            WHERE u.pipeline_id = @pipeline_id AND u.seq BETWEEN 1 AND @applied::bigint AND (
                SELECT true FROM georefresh.version v
                WHERE hashtextextended(v.key, v.pipeline_id) = hashtextextended(u.key COLLATE "default", u.pipeline_id) LIMIT 1)
            ORDER BY u.seq LIMIT 1), @applied::bigint)
      AND (SELECT p.baseline = 'done' FROM georefresh.pipeline p WHERE p.id = @pipeline_id)
      AND (SELECT true FROM georefresh.dead_letter l
           WHERE l.pipeline_id = @pipeline_id AND left(l.key, 400) = left(i.key COLLATE "default", 400) LIMIT 1) IS NULL
      AND (SELECT true FROM georefresh.late_arrival a
           WHERE a.pipeline_id = @pipeline_id AND left(a.key, 400) = left(i.key COLLATE "default", 400) LIMIT 1) IS NULL
      AND (SELECT true FROM georefresh.queue q
           WHERE q.pipeline_id = @pipeline_id AND left(q.key, 400) = left(i.key COLLATE "default", 400) LIMIT 1) IS NULL
    ORDER BY i.seq LIMIT (SELECT @most::integer) FOR UPDATE SKIP LOCKED));

-- name: KeepCorrections :exec
INSERT INTO georefresh.inbox_correction (pipeline_id, key, vals, geometry, version)
SELECT @pipeline_id, unnest(@keys::text[]), unnest(@vals::text[]), unnest(@geometries::text[]), unnest(@versions::text[])
ON CONFLICT (pipeline_id, key) DO UPDATE SET vals = excluded.vals, geometry = excluded.geometry, version = excluded.version;

-- name: SettledCorrections :many
-- The keys whose earlier events have been applied, or have become dead letters.
SELECT c.key FROM georefresh.inbox_correction c
WHERE c.pipeline_id = @pipeline_id
  AND ((SELECT i.seq FROM georefresh.inbox_row i WHERE i.pipeline_id = @pipeline_id AND i.key = c.key) > @applied::bigint) IS NOT TRUE
  AND (SELECT true FROM georefresh.queue q
       WHERE q.pipeline_id = @pipeline_id AND left(q.key, 400) = left(c.key COLLATE "default", 400) LIMIT 1) IS NULL
LIMIT @most;

-- name: TakeCorrections :many
-- It deletes them all, and returns those that have a dead letter to correct.
WITH taken AS (
    DELETE FROM georefresh.inbox_correction WHERE ctid = ANY (ARRAY(
        SELECT (SELECT c.ctid FROM georefresh.inbox_correction c WHERE c.pipeline_id = @pipeline_id AND c.key = k.key COLLATE "C")
        FROM (SELECT unnest(@keys::text[]) AS key) k))
    RETURNING key, vals, geometry, version)
SELECT t.key, t.vals, t.geometry, t.version FROM taken t WHERE (
    SELECT true FROM georefresh.dead_letter l
    WHERE l.pipeline_id = @pipeline_id AND left(l.key, 400) = left(t.key COLLATE "default", 400) AND l.key = t.key COLLATE "default" LIMIT 1);

-- An inbox's checkpoint has, as seq, the last of its rows that is applied.

-- name: FileUnderWay :one
-- Whether a run has lately made a change of a file that is still pending. A hold or a fault drops that change.
SELECT EXISTS (
    SELECT FROM georefresh.pipeline p
        JOIN georefresh.inbox i ON i.pipeline_id = p.id AND i.last_seq > (p.checkpoint ->> 'seq')::bigint
        JOIN georefresh.backlog b ON b.pipeline_id = p.id AND b.opened_at > now() - @within::interval
        JOIN georefresh.change c ON c.backlog_id = b.id AND c.from_version = p.checkpoint_version
    WHERE p.id = @pipeline_id);

-- name: LeaveUndelivered :execrows
DELETE FROM georefresh_delta d WHERE (
    SELECT i.seq FROM georefresh.inbox_row i WHERE i.pipeline_id = @pipeline_id AND i.key = d.key COLLATE "C"
) > (@checkpoint::jsonb ->> 'seq')::bigint;

-- name: WithoutUndelivered :many
SELECT k.key::text FROM (SELECT unnest(@keys::text[]) AS key) k WHERE ((
    SELECT i.seq FROM georefresh.inbox_row i WHERE i.pipeline_id = @pipeline_id AND i.key = k.key COLLATE "C"
) > (@checkpoint::jsonb ->> 'seq')::bigint) IS NOT TRUE;

-- name: ForgetParts :exec
DELETE FROM georefresh.inbox_part WHERE pipeline_id = $1;

-- name: LeaveParts :exec
DELETE FROM georefresh.inbox_part WHERE ctid = ANY (ARRAY(
    SELECT (SELECT p.ctid FROM georefresh.inbox_part p WHERE p.pipeline_id = @pipeline_id AND p.key = k.key COLLATE "C")
    FROM (SELECT unnest(@keys::text[]) AS key) k));
