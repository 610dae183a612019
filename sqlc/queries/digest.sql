-- name: KeepDigests :exec
-- A row that is put off keeps its old digest until its turn comes. A key that was
-- asked for and not staged is spelt otherwise by now.
WITH applied AS (
    SELECT d.key, s.digest
    FROM georefresh_delta d JOIN unnest(@digests::bigint[]) WITH ORDINALITY s(digest, n) ON s.n = d.n
    WHERE d.op NOT IN ('slow', 'later')
    UNION ALL
    SELECT respelt.key, 0 FROM (
        SELECT unnest(@asked::text[]) AS key EXCEPT SELECT r.key FROM georefresh.stage_row r WHERE r.stage = @stage) respelt
), changed AS (
    SELECT a.key, a.place, a.digest, old.digest AS was
    FROM (SELECT applied.key, applied.digest, georefresh.place(applied.key) AS place FROM applied OFFSET 0) a
    LEFT JOIN LATERAL (
        SELECT g.digest FROM georefresh.digest g
        WHERE g.pipeline_id = @pipeline_id AND g.place = a.place AND g.key = a.key LIMIT 1) old ON true
    WHERE coalesce(old.digest, 0) <> a.digest
), replaced AS (
    DELETE FROM georefresh.digest g
    WHERE g.pipeline_id = @pipeline_id AND g.place = ANY (ARRAY(SELECT changed.place FROM changed WHERE changed.was IS NOT NULL))
      AND g.key IN (SELECT changed.key FROM changed) IS TRUE) -- a hashed look-up, and no join that might scan the table
INSERT INTO georefresh.digest (pipeline_id, place, digest, key)
SELECT @pipeline_id, changed.place, changed.digest, changed.key FROM changed WHERE changed.digest <> 0;

-- name: ForgetDigests :exec
DELETE FROM georefresh.digest WHERE pipeline_id = $1;

-- name: DigestRanges :many
SELECT (place >> @shift::integer)::integer AS number, georefresh.wrap(sum(digest))::bigint AS digest, count(*) AS keys
FROM georefresh.digest WHERE pipeline_id = @pipeline_id GROUP BY 1;

-- name: DigestsIn :many
SELECT g.key, g.digest FROM unnest(@ranges::integer[]) r(number), LATERAL (
    SELECT d.key, d.digest FROM georefresh.digest d
    WHERE d.pipeline_id = @pipeline_id AND d.place >= r.number << @shift::integer AND d.place < (r.number + 1) << @shift::integer
    OFFSET 0) g;
