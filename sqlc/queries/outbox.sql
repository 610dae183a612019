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

-- name: NextEntries :many
-- There is at least one row. Pruned comes from the same snapshot as the entries, so that none can vanish
-- unnoticed between the two. Past the first entry, they stop at so many bytes.
SELECT p.outbox_pruned, coalesce(e.batch, 0)::bigint AS batch, coalesce(e.key, '')::text AS key, e.tiles
FROM georefresh.pipeline p
LEFT JOIN LATERAL (
    SELECT o.batch, b.key, o.tiles, sum(length(o.tiles)) OVER (ORDER BY o.batch) - length(o.tiles) AS before
    FROM georefresh.outbox o
    JOIN georefresh.batch b ON b.pipeline_id = o.pipeline_id AND b.number = o.batch
    WHERE b.number > @after -- or else a merge join reads all that are retained
      AND o.pipeline_id = p.id AND o.batch > @after AND o.batch <= @through
    ORDER BY o.batch LIMIT @most) e ON coalesce(e.before, 0) < @most_bytes::bigint
WHERE p.id = @pipeline_id
ORDER BY e.batch;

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
SELECT c.name, c.delivered, c.failure,
       greatest(c.not_before - now(), c.due_at - now(), interval '0')::interval AS wait,
       ((SELECT count(*) FROM georefresh.outbox o WHERE o.pipeline_id = c.pipeline_id AND o.batch > c.delivered)
           + (c.delivered < p.outbox_pruned)::integer)::bigint AS pending
FROM georefresh.consumer c JOIN georefresh.pipeline p ON p.id = c.pipeline_id
WHERE c.pipeline_id = @pipeline_id AND c.name = ANY (@names::text[])
ORDER BY c.name;

-- name: ConsumerTurn :one
-- It counts nothing, since it runs after every batch, however far behind the consumer is.
SELECT c.delivered, (CASE WHEN c.due_batch >= p.outbox_pruned THEN c.due_batch ELSE 0 END)::bigint AS due_batch,
       greatest(c.not_before - now(), c.due_at - now(), interval '0')::interval AS wait
FROM georefresh.consumer c JOIN georefresh.pipeline p ON p.id = c.pipeline_id
WHERE c.pipeline_id = @pipeline_id AND c.name = @name
  AND c.delivered < greatest(p.outbox_pruned, (SELECT max(o.batch) FROM georefresh.outbox o WHERE o.pipeline_id = p.id));

-- name: LastTiled :one
SELECT batch FROM georefresh.outbox
WHERE pipeline_id = @pipeline_id AND batch <= @through AND tiles IS NOT NULL ORDER BY batch DESC LIMIT 1;

-- name: LeaseConsumer :one
UPDATE georefresh.consumer SET lease = @lease::text, leased_until = now() + @term::interval
WHERE pipeline_id = @pipeline_id AND name = @name AND (lease = @lease::text OR leased_until <= now())
RETURNING delivered;

-- name: DeliveredToAll :one
-- The last entry that all of them have got. A new consumer's own place may lie between two entries.
WITH slowest AS (
    SELECT min(c.delivered) AS batch FROM georefresh.consumer c WHERE c.pipeline_id = @pipeline_id AND c.name = ANY (@names::text[]))
SELECT coalesce(
    (SELECT max(o.batch) FROM georefresh.outbox o WHERE o.pipeline_id = p.id AND o.batch <= (SELECT batch FROM slowest)),
    CASE WHEN p.outbox_pruned <= (SELECT batch FROM slowest) THEN p.outbox_pruned END, 0)::bigint
FROM georefresh.pipeline p WHERE p.id = @pipeline_id;

-- name: SetDue :exec
UPDATE georefresh.consumer SET due_batch = @batch, due_at = now() + @delay::interval
WHERE pipeline_id = @pipeline_id AND name = @name AND due_at <= now();

-- name: AdvanceConsumer :execrows
-- It moves only from where the delivery began, so that it never undoes a rewind.
UPDATE georefresh.consumer SET delivered = @batch, failure = NULL
WHERE pipeline_id = @pipeline_id AND name = @name AND delivered = @delivered
RETURNING pg_notify('georefresh_outbox', pipeline_id::text);

-- name: RewindConsumers :exec
-- They go back to where the tiles were last seen to be fresh.
UPDATE georefresh.consumer c SET delivered = least(c.delivered, p.tiles_tested), due_batch = 0
FROM georefresh.pipeline p
WHERE p.id = @pipeline_id AND c.pipeline_id = p.id AND c.name = ANY (@names::text[]);

-- name: ReleaseConsumer :exec
UPDATE georefresh.consumer
SET lease = NULL, leased_until = now(), not_before = now() + @wait::interval, failure = coalesce(sqlc.narg(failure), failure)
WHERE pipeline_id = @pipeline_id AND name = @name AND lease = @lease::text;

-- name: EndEntries :many
-- The first and the last entry that lists tiles, of those since the last test of tiles.
SELECT o.batch, o.tiles FROM georefresh.outbox o
WHERE o.pipeline_id = @pipeline_id AND o.batch IN (
    (SELECT min(e.batch) FROM georefresh.outbox e
     WHERE e.pipeline_id = @pipeline_id AND e.batch > @after AND e.batch <= @through AND NOT e.whole_layer),
    (SELECT max(e.batch) FROM georefresh.outbox e
     WHERE e.pipeline_id = @pipeline_id AND e.batch > @after AND e.batch <= @through AND NOT e.whole_layer))
ORDER BY o.batch;

-- name: SetTilesTested :exec
UPDATE georefresh.pipeline SET tiles_tested = @batch WHERE id = @id AND tiles_tested < @batch;
