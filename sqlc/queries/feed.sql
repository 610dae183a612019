-- name: FeedStart :one
-- The batch after which the latest entries fit into so many rows and bytes.
SELECT greatest(p.outbox_pruned, (
    SELECT max(batch) FROM (
        SELECT batch, row_number() OVER latest AS n, sum(octet_length(tiles)) OVER latest AS bytes
        FROM georefresh.outbox o WHERE o.pipeline_id = p.id AND o.tiles IS NOT NULL
        WINDOW latest AS (ORDER BY batch DESC ROWS UNBOUNDED PRECEDING) ORDER BY batch DESC LIMIT sqlc.arg(entries)::integer + 1) recent
    WHERE n > @entries::integer OR bytes > @bytes::bigint))::bigint
FROM georefresh.pipeline p WHERE p.id = @pipeline_id;

-- name: ReadFeed :many
-- A row for each of the next entries, or one with batch 0 if there is none. All
-- comes from one snapshot. An entry past the byte budget comes without its tiles.
SELECT p.definition, p.last_batch, p.outbox_pruned, p.stored_rows, (own.baseline = 'loading')::boolean AS loading,
       statement_timestamp()::timestamptz AS read_at,
       (SELECT CASE WHEN count(*) = cardinality(@caches::text[]) THEN coalesce(min(c.delivered), p.last_batch) ELSE 0 END
        FROM georefresh.consumer c WHERE c.pipeline_id = p.id AND c.name = ANY (@caches::text[]))::bigint AS delivered,
       coalesce(e.batch, 0)::bigint AS batch, coalesce(e.tiles IS NOT NULL, false)::boolean AS tiled,
       (CASE WHEN e.bytes - octet_length(e.tiles) < @bytes::bigint THEN e.tiles END)::bytea AS tiles
FROM georefresh.pipeline p
JOIN georefresh.pipeline own ON own.id = coalesce(p.owner, p.id)
LEFT JOIN LATERAL (
    SELECT o.batch, o.tiles, sum(octet_length(o.tiles)) OVER (ORDER BY o.batch ROWS UNBOUNDED PRECEDING) AS bytes
    FROM georefresh.outbox o WHERE o.pipeline_id = p.id AND o.batch > @after ORDER BY o.batch LIMIT @entries::integer) e ON true
WHERE p.id = @pipeline_id
ORDER BY e.batch;

-- name: Stamp :one
-- A rollup's layer is loading while its pipeline is.
SELECT p.definition, p.last_batch, (own.baseline = 'loading')::boolean AS loading, clock_timestamp()::timestamptz AS taken_at
FROM georefresh.pipeline p JOIN georefresh.pipeline own ON own.id = coalesce(p.owner, p.id) WHERE p.id = $1;
