-- name: InboxOf :one
SELECT * FROM georefresh.inbox WHERE pipeline_id = $1;

-- name: LockInbox :one
SELECT * FROM georefresh.inbox WHERE pipeline_id = $1 FOR UPDATE;

-- name: CreateInbox :exec
INSERT INTO georefresh.inbox (pipeline_id, shape) VALUES ($1, $2) ON CONFLICT (pipeline_id) DO NOTHING;

-- name: DeleteInbox :exec
DELETE FROM georefresh.inbox WHERE pipeline_id = $1;

-- name: EmptyInbox :exec
WITH parts AS (DELETE FROM georefresh.inbox_part p WHERE p.pipeline_id = $1),
     corrections AS (DELETE FROM georefresh.inbox_correction c WHERE c.pipeline_id = $1)
DELETE FROM georefresh.inbox_row i WHERE i.pipeline_id = $1;

-- name: AdvanceInbox :exec
UPDATE georefresh.inbox
SET shape = $2, position = $3, last_seq = $4, gap = '', turn = turn + 1, delivered_at = CASE WHEN @arrived::boolean THEN now() ELSE delivered_at END
WHERE pipeline_id = $1;

-- name: NoteInboxFault :exec
UPDATE georefresh.inbox SET shape = $3, gap = $4 WHERE pipeline_id = $1 AND turn = $2;

-- name: InboxHasRows :one
SELECT EXISTS (SELECT FROM georefresh.inbox_row WHERE pipeline_id = $1 AND NOT gone AND problem IS NULL);

-- Look-ups by key are lateral with a limit, which keeps the planner to the index
-- while a first delivery outgrows the table's statistics.

-- name: InboxHeads :many
SELECT r.key, r.seq, r.digest, r.gone, r.version, r.replayed, (r.problem IS NULL)::boolean AS sound
FROM unnest(@keys::text[]) k(key), LATERAL (
    SELECT * FROM georefresh.inbox_row i WHERE i.pipeline_id = @pipeline_id AND i.key = k.key LIMIT 1) r;

-- name: InboxValues :many
SELECT r.key, r.vals::text AS vals, coalesce(encode(r.geom, 'hex'), '')::text AS geometry, coalesce(r.problem, '')::text AS problem
FROM unnest(@keys::text[]) k(key), LATERAL (
    SELECT * FROM georefresh.inbox_row i WHERE i.pipeline_id = @pipeline_id AND i.key = k.key AND NOT i.gone LIMIT 1) r;

-- name: PutInboxRows :exec
INSERT INTO georefresh.inbox_row (pipeline_id, key, seq, digest, size, gone, keyless, replayed, version, vals, geom, vertices, problem, raw)
SELECT @pipeline_id, key, seq, digest, size, gone, keyless, replayed, version, nullif(vals, '')::text[],
    shape::bytea, ST_NPoints(shape), nullif(problem, ''), nullif(raw, '')
FROM (
    SELECT unnest(@keys::text[]) AS key, unnest(@seqs::bigint[]) AS seq, unnest(@digests::bigint[]) AS digest,
        unnest(@sizes::integer[]) AS size, unnest(@gone::boolean[]) AS gone, unnest(@keyless::boolean[]) AS keyless,
        unnest(@replayed::boolean[]) AS replayed, unnest(@versions::text[]) AS version, unnest(@vals::text[]) AS vals,
        nullif(unnest(@geometries::text[]), '')::geometry AS shape, unnest(@problems::text[]) AS problem, unnest(@raws::text[]) AS raw
    OFFSET 0) given
ON CONFLICT (pipeline_id, key) DO UPDATE
SET seq = excluded.seq, digest = excluded.digest, taken_at = now(), size = excluded.size, gone = excluded.gone,
    replayed = excluded.replayed, version = excluded.version, vals = excluded.vals, geom = excluded.geom,
    vertices = excluded.vertices, problem = excluded.problem, raw = excluded.raw;

-- name: SetInboxVersions :exec
INSERT INTO georefresh.inbox_row (pipeline_id, key, version, replayed, seq, digest, size, gone, keyless)
SELECT @pipeline_id, unnest(@keys::text[]), unnest(@versions::text[]), unnest(@replayed::boolean[]), 0, 0, 0, true, false
ON CONFLICT (pipeline_id, key) DO UPDATE SET version = excluded.version, replayed = excluded.replayed, taken_at = now();

-- name: ForgetInboxVersions :exec
UPDATE georefresh.inbox_row SET version = '' WHERE pipeline_id = $1 AND version <> '';

-- A page's limit is a subquery, which has the planner walk the index. It expects a pipeline to have
-- fewer rows than a limit that it can see, and would sort all that are left for each page.

-- name: InboxPage :many
SELECT key, seq, size, gone FROM georefresh.inbox_row
WHERE pipeline_id = @pipeline_id AND seq > @after AND seq <= @until ORDER BY seq LIMIT (SELECT @most::integer);

-- name: InboxDigests :many
SELECT key, seq, digest, gone FROM georefresh.inbox_row
WHERE pipeline_id = @pipeline_id AND seq > @after AND seq <= @until ORDER BY seq LIMIT (SELECT @most::integer);

-- name: InboxKeysAt :many
SELECT r.key FROM unnest(@seqs::bigint[]) s(seq), LATERAL (
    SELECT * FROM georefresh.inbox_row i WHERE i.pipeline_id = @pipeline_id AND i.seq = s.seq LIMIT 1) r;

-- name: InboxSizes :many
SELECT coalesce((SELECT i.size FROM georefresh.inbox_row i WHERE i.pipeline_id = @pipeline_id AND i.key = k.key), 0)::integer
FROM unnest(@keys::text[]) k(key);

-- name: InboxLag :one
SELECT count(*) AS changes, coalesce(now() - min(taken_at), '0')::interval AS age
FROM (SELECT taken_at FROM georefresh.inbox_row WHERE pipeline_id = @pipeline_id AND seq > @after ORDER BY seq LIMIT (SELECT @most::bigint)) pending;

-- name: PruneInbox :execrows
-- A deleted row with a version stays for a while, to turn older events away. A baseline has yet to see any,
-- and so may a refresh that has keys to revisit.
DELETE FROM georefresh.inbox_row WHERE ctid = ANY (ARRAY(
    SELECT i.ctid FROM georefresh.inbox_row i
    WHERE i.pipeline_id = @pipeline_id AND i.gone AND i.seq <= @applied
      AND (SELECT p.baseline = 'done' FROM georefresh.pipeline p WHERE p.id = @pipeline_id)
      AND NOT EXISTS (SELECT FROM georefresh.queue q WHERE q.pipeline_id = @pipeline_id AND q.revisit)
      AND (i.version = '' OR i.taken_at < now() - @retention::interval)
    LIMIT @most FOR UPDATE SKIP LOCKED));

-- name: ExpireKeyless :one
WITH expired AS (
    DELETE FROM georefresh.inbox_row WHERE ctid = ANY (ARRAY(
        SELECT i.ctid FROM georefresh.inbox_row i
        WHERE i.pipeline_id = @pipeline_id AND i.keyless AND i.taken_at < now() - @retention::interval
          AND EXISTS (SELECT FROM georefresh.dead_letter l WHERE l.pipeline_id = @pipeline_id
                      AND left(l.key, 400) = left(i.key COLLATE "default", 400) AND l.failed_at < now() - @retention::interval)
        LIMIT @most FOR UPDATE SKIP LOCKED))
    RETURNING key COLLATE "default" AS key),
letters AS (
    DELETE FROM georefresh.dead_letter l USING expired e
    WHERE l.pipeline_id = @pipeline_id AND left(l.key, 400) = left(e.key, 400) AND l.key = e.key)
SELECT count(*) FROM expired;
