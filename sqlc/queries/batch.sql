-- name: RecordBatch :exec
INSERT INTO georefresh.batch (pipeline_id, number, key, run, kind, definition, checkpoint, inserted, updated, deleted,
    unchanged, clean, repaired, snapped, quarantined, checksum, staged_at, reported, duration_ms)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, false,
    extract(epoch FROM clock_timestamp() - @began::timestamptz) * 1000);

-- name: BatchByKey :one
SELECT * FROM georefresh.batch WHERE pipeline_id = $1 AND key = $2;

-- name: BatchesOfWorkflow :many
SELECT * FROM georefresh.batch
WHERE pipeline_id = @pipeline_id AND number > @since AND run = @run AND starts_with(key, @workflow_id::text || '/');

-- name: BatchByNumber :one
SELECT * FROM georefresh.batch WHERE pipeline_id = $1 AND number = $2;

-- name: LatestBatches :many
SELECT * FROM georefresh.batch WHERE pipeline_id = $1 ORDER BY number DESC LIMIT @most;

-- name: DirtyTilesOfRun :one
-- Those of the pipeline's rollups count too.
SELECT coalesce(sum(b.dirty_tiles), 0)::bigint FROM georefresh.batch b
WHERE b.pipeline_id = ANY (ARRAY(SELECT p.id FROM georefresh.pipeline p WHERE @pipeline_id::integer IN (p.id, p.owner))) AND b.run = @run;

-- name: UntestedBatches :many
SELECT * FROM georefresh.batch WHERE pipeline_id = $1 AND smoke_failure IS NULL ORDER BY number;

-- name: RecordSmokeTest :exec
UPDATE georefresh.batch SET smoke_failure = @failure::text
WHERE pipeline_id = @pipeline_id AND number = ANY (@numbers::bigint[]) AND smoke_failure IS NULL;

-- name: SmokeFailureOfRun :one
SELECT number, smoke_failure::text AS failure FROM georefresh.batch
WHERE pipeline_id = $1 AND (run = $2 OR number = ANY (@tested::bigint[])) AND smoke_failure <> ''
ORDER BY number LIMIT 1;

-- name: WrittenAfter :many
SELECT DISTINCT key FROM georefresh.version WHERE pipeline_id = $1 AND batch > $2 AND key = ANY (@keys::text[]);

-- name: HasLetters :one
SELECT EXISTS (SELECT FROM georefresh.dead_letter WHERE pipeline_id = $1);

-- name: CountLetters :one
SELECT count(*) FROM georefresh.dead_letter WHERE pipeline_id = $1;

-- name: Letters :many
SELECT * FROM georefresh.dead_letter WHERE pipeline_id = $1 ORDER BY batch, key LIMIT @most;

-- name: LetterKeys :many
SELECT key FROM georefresh.dead_letter WHERE pipeline_id = $1 AND NOT rejected
  AND left(key, 400) >= left(@after::text, 400) AND (left(key, 400), key) > (left(@after::text, 400), @after::text)
ORDER BY left(key, 400), key LIMIT @most;

-- name: DeleteLetters :exec
DELETE FROM georefresh.dead_letter WHERE pipeline_id = $1;

-- name: IndexSizes :many
SELECT * FROM georefresh.index_size WHERE pipeline_id = $1;

-- name: ForgetIndexes :exec
DELETE FROM georefresh.index_size WHERE pipeline_id = $1 AND name <> ALL (@kept::text[]);

-- name: SetIndexSize :exec
INSERT INTO georefresh.index_size (pipeline_id, name, file, bytes_per_row) VALUES ($1, $2, $3, $4)
ON CONFLICT (pipeline_id, name) DO UPDATE SET file = excluded.file, bytes_per_row = excluded.bytes_per_row;

-- name: WithoutRejected :many
SELECT k.key::text FROM (SELECT unnest(@keys::text[]) AS key) k
WHERE (SELECT l.rejected FROM georefresh.dead_letter l
       WHERE l.pipeline_id = @pipeline_id AND left(l.key, 400) = left(k.key, 400) AND l.key = k.key LIMIT 1) IS NOT TRUE;
