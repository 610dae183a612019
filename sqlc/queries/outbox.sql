-- name: AddEntry :execrows
INSERT INTO georefresh.outbox (pipeline_id, batch, whole_layer) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING;

-- name: NextUntiled :one
SELECT batch, whole_layer FROM georefresh.outbox WHERE pipeline_id = $1 AND tiles IS NULL ORDER BY batch LIMIT 1;

-- name: SetTiles :exec
-- The notice is what outbox.Bell listens for.
WITH tiled AS (
    UPDATE georefresh.outbox o SET tiles = @tiles
    WHERE o.pipeline_id = @pipeline_id AND o.batch = @batch AND o.tiles IS NULL
    RETURNING o.batch, pg_notify('georefresh_outbox', o.pipeline_id::text)),
shapes AS (DELETE FROM georefresh.outbox_shape s WHERE s.pipeline_id = @pipeline_id AND s.batch = (SELECT batch FROM tiled))
UPDATE georefresh.batch b SET dirty_tiles = @dirty_tiles
WHERE b.pipeline_id = @pipeline_id AND b.number = (SELECT batch FROM tiled);

-- name: NextEntry :one
-- Pruned comes from the same snapshot, so that no entry can vanish unnoticed between the two.
SELECT p.outbox_pruned, coalesce(e.batch, 0)::bigint AS batch, coalesce(e.key, '')::text AS key, e.tiles
FROM georefresh.pipeline p
LEFT JOIN LATERAL (
    SELECT o.batch, b.key, o.tiles FROM georefresh.outbox o
    JOIN georefresh.batch b ON b.pipeline_id = o.pipeline_id AND b.number = o.batch
    WHERE o.pipeline_id = p.id AND o.batch > @after ORDER BY o.batch LIMIT 1) e ON true
WHERE p.id = @pipeline_id;

-- name: RegisterConsumers :exec
-- A new consumer starts where the slowest one is, since it may be that one under a new address.
INSERT INTO georefresh.consumer (pipeline_id, name, delivered)
SELECT p.id, wanted.name,
       coalesce((SELECT min(c.delivered) FROM georefresh.consumer c WHERE c.pipeline_id = p.id), p.last_batch)
FROM georefresh.pipeline p, (SELECT unnest(@names::text[]) AS name) wanted
WHERE p.id = @pipeline_id AND NOT EXISTS (
    SELECT FROM georefresh.consumer c
    WHERE c.pipeline_id = p.id AND c.name = wanted.name AND c.seen_at > now() - interval '1 hour')
ON CONFLICT (pipeline_id, name) DO UPDATE SET seen_at = now();

-- name: Consumers :many
SELECT c.name, c.delivered, c.failure, greatest(c.not_before - now(), interval '0')::interval AS wait,
       ((SELECT count(*) FROM georefresh.outbox o WHERE o.pipeline_id = c.pipeline_id AND o.batch > c.delivered)
           + (c.delivered < p.outbox_pruned)::integer)::bigint AS pending
FROM georefresh.consumer c JOIN georefresh.pipeline p ON p.id = c.pipeline_id
WHERE c.pipeline_id = @pipeline_id AND c.name = ANY (@names::text[])
ORDER BY c.name;

-- name: LeaseConsumer :one
UPDATE georefresh.consumer SET lease = @lease::text, leased_until = now() + @term::interval
WHERE pipeline_id = @pipeline_id AND name = @name AND (lease = @lease::text OR leased_until <= now())
RETURNING delivered;

-- name: AdvanceConsumer :exec
UPDATE georefresh.consumer SET delivered = greatest(delivered, @batch::bigint), failure = NULL
WHERE pipeline_id = @pipeline_id AND name = @name
RETURNING pg_notify('georefresh_outbox', pipeline_id::text);

-- name: ReleaseConsumer :exec
UPDATE georefresh.consumer
SET lease = NULL, leased_until = now(), not_before = now() + @wait::interval, failure = coalesce(sqlc.narg(failure), failure)
WHERE pipeline_id = @pipeline_id AND name = @name AND lease = @lease::text;
