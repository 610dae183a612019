-- name: OpenVerification :one
WITH pruned AS (
    DELETE FROM georefresh.verification WHERE id IN (
        SELECT v.id FROM georefresh.verification v WHERE v.pipeline_id = @pipeline_id ORDER BY v.id DESC OFFSET @kept::integer))
INSERT INTO georefresh.verification (pipeline_id, generation, surplus) VALUES (@pipeline_id, @generation, @surplus)
RETURNING id;

-- name: VerificationByID :one
SELECT * FROM georefresh.verification WHERE id = $1;

-- name: AddVerificationRange :exec
INSERT INTO georefresh.verification_range (verification_id, number, source_after, source_last, target_after, target_last)
VALUES ($1, $2, $3, $4, $5, $6);

-- name: VerificationRange :one
SELECT * FROM georefresh.verification_range WHERE verification_id = $1 AND number = $2;

-- name: AddSuspects :exec
INSERT INTO georefresh.suspect (verification_id, key_hash, key, slow)
SELECT @verification_id::bigint, georefresh.key_hash(k.key), k.key, @slow::boolean FROM (SELECT unnest(@keys::text[]) AS key) k
ORDER BY 2 ON CONFLICT DO NOTHING;

-- name: Suspects :many
SELECT * FROM georefresh.suspect
WHERE verification_id = @verification_id AND key_hash > @after::bytea AND slow = @slow AND standing = ANY (@standings::text[])
ORDER BY key_hash LIMIT @most;

-- name: DropSuspects :exec
DELETE FROM georefresh.suspect
WHERE verification_id = @verification_id AND key_hash = ANY (ARRAY(SELECT georefresh.key_hash(unnest(@keys::text[]))));

-- name: RestateSuspects :exec
-- A hash of 0 stands for no row.
INSERT INTO georefresh.suspect (verification_id, key_hash, key, slow, source_hash, target_hash)
SELECT @verification_id::bigint, georefresh.key_hash(k.key), k.key, false, nullif(k.source_hash, 0), nullif(k.target_hash, 0)
FROM (SELECT unnest(@keys::text[]) AS key, unnest(@source_hashes::bigint[]) AS source_hash, unnest(@target_hashes::bigint[]) AS target_hash) k
ON CONFLICT (verification_id, key_hash) DO UPDATE SET source_hash = excluded.source_hash, target_hash = excluded.target_hash;

-- name: MoveSuspects :exec
UPDATE georefresh.suspect SET standing = @standing
WHERE verification_id = @verification_id AND standing IN ('drift', 'doubtful')
  AND key_hash = ANY (ARRAY(SELECT georefresh.key_hash(unnest(@keys::text[]))));

-- name: SettleDoubts :exec
UPDATE georefresh.suspect SET standing = @standing WHERE verification_id = @verification_id AND standing = 'doubtful';

-- name: ExcuseSuspects :exec
-- One snapshot, since a batch can turn a key from queued into written or into a dead letter.
UPDATE georefresh.suspect s SET standing = e.standing
FROM (
    SELECT georefresh.key_hash(l.key) AS key_hash, 'dead letter' AS standing FROM georefresh.dead_letter l WHERE l.pipeline_id = @pipeline_id
    UNION ALL
    SELECT georefresh.key_hash(q.key), 'in flight' FROM georefresh.queue q WHERE q.pipeline_id = @pipeline_id
    UNION ALL
    SELECT georefresh.key_hash(v.key), 'in flight' FROM georefresh.version v WHERE v.pipeline_id = @pipeline_id AND v.batch > @after_batch::bigint
) e
WHERE s.verification_id = @verification_id AND s.key_hash = e.key_hash AND s.standing IN ('drift', 'doubtful');

-- name: HasOpenSuspects :one
SELECT EXISTS (SELECT FROM georefresh.suspect WHERE verification_id = $1 AND standing IN ('drift', 'doubtful'));

-- name: TallySuspects :many
SELECT standing, (source_hash IS NOT NULL)::boolean AS in_source, (target_hash IS NOT NULL)::boolean AS in_target, count(*) AS keys,
    georefresh.wrap(coalesce(sum(target_hash), 0) - coalesce(sum(source_hash), 0))::bigint AS surplus
FROM georefresh.suspect WHERE verification_id = $1 GROUP BY 1, 2, 3;

-- name: DriftingKeys :many
-- Shorter keys first, which puts whole numbers in their order.
SELECT key, (source_hash IS NOT NULL)::boolean AS in_source, (target_hash IS NOT NULL)::boolean AS in_target
FROM georefresh.suspect WHERE verification_id = $1 AND standing = 'drift'
ORDER BY length(key), key LIMIT @most::bigint;

-- name: SetPurpose :exec
UPDATE georefresh.backlog SET purpose = $2 WHERE id = $1;

-- name: VerdictOf :one
SELECT * FROM georefresh.verdict WHERE pipeline_id = $1;

-- name: SetVerdict :exec
-- A repair gets a while before channels are told. Drift that stands already gets no more, or its incident would end.
INSERT INTO georefresh.verdict AS v (pipeline_id, missing, extra, different, unexplained, rollups, drifting, quiet_until)
VALUES (@pipeline_id, @missing, @extra, @different, @unexplained, @rollups, @drifting, CASE WHEN @repairing::boolean THEN now() + interval '10 minutes' END)
ON CONFLICT (pipeline_id) DO UPDATE
SET verified_at = now(), missing = excluded.missing, extra = excluded.extra, different = excluded.different,
    unexplained = excluded.unexplained, rollups = excluded.rollups, drifting = excluded.drifting,
    quiet_until = CASE WHEN v.drifting AND @repairing::boolean THEN v.quiet_until ELSE excluded.quiet_until END;

-- name: SetDrifting :exec
UPDATE georefresh.verdict SET drifting = $2 WHERE pipeline_id = $1;

-- name: EndDrift :exec
UPDATE georefresh.verdict SET drifting = false WHERE pipeline_id = $1 AND verified_at < @before::timestamptz;
