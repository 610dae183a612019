package apply

import (
	"context"
	"fmt"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/sqlc"
)

// compareSQL holds each staged row against the target's, as bytes.
const compareSQL = `
WITH paired AS (
	SELECT s.n, s.key, s.kind, s.quality, s.reason, s.payload,
		t.active AS old_active, t.vals AS old_vals, t.geom AS old_geom, t.batch AS old_batch,
		CASE WHEN s.kind <> 'gone' THEN s.active WHEN $2 AND t.active IS NOT NULL THEN false END AS new_active,
		CASE WHEN s.kind <> 'gone' THEN s.vals WHEN $2 THEN t.vals END AS new_vals,
		CASE WHEN s.kind <> 'gone' THEN s.geom WHEN $2 THEN t.geom END AS new_geom
	FROM %s s LEFT JOIN %s t ON true
	WHERE s.stage = $1 AND s.n <> ALL ($3::integer[])
	OFFSET 0
), judged AS (
	SELECT *, CASE
			WHEN kind IN ('dead', 'slow') THEN kind
			WHEN (old_active, old_vals, old_geom) IS NOT DISTINCT FROM (new_active, new_vals, new_geom) THEN 'same'
			WHEN old_active AND new_active IS NOT TRUE THEN 'delete'
			WHEN old_active IS NULL OR new_active AND NOT old_active THEN 'insert'
			ELSE 'update'
		END AS op
	FROM paired OFFSET 0
)
INSERT INTO georefresh_delta (
	n, key, op, old_active, new_active, old_batch, quality, reason, payload, old_vals, old_geom, new_vals, new_geom, new_hash)
SELECT n, key, op, old_active, new_active, old_batch, quality, reason, payload,
	CASE WHEN op <> 'same' THEN old_vals END, CASE WHEN op <> 'same' THEN old_geom END,
	CASE WHEN op <> 'same' THEN new_vals END, CASE WHEN op <> 'same' THEN new_geom END,
	CASE WHEN op <> 'same' THEN georefresh.row_hash(new_vals, new_geom) END
FROM judged`

// compare fills the delta.
func compare(ctx context.Context, b *batch) error {
	if err := pg.ExecAll(ctx, b.tx, sqlc.CreateDelta); err != nil {
		return err
	}
	if b.expiring() {
		return b.compareExpired(ctx)
	}
	overtaken, err := b.overtaken(ctx)
	if err != nil {
		return err
	}
	spare, err := b.spareReports(ctx, overtaken)
	if err != nil {
		return err
	}
	return b.fillDelta(ctx, sqlc.StageRows, append(overtaken, spare...))
}

func (b *batch) fillDelta(ctx context.Context, staged string, without []int32) error {
	table, err := b.Target.Narrow(ctx, b.tx, "SELECT key FROM "+staged+" WHERE stage = $1", b.stage.Number)
	if err != nil {
		return err
	}
	_, err = b.tx.Exec(ctx, fmt.Sprintf(compareSQL, staged, table.Lookup("s.key")), b.stage.Number, b.Config.Target.Soft(), without)
	if err != nil {
		return fmt.Errorf("reading the target %s: %w", b.Target.Layout.Target, err)
	}
	return nil
}

// overtaken returns the rows of this stage whose keys a later read has applied
// already, even if as a delete or as no change. They are left out of the batch.
func (b *batch) overtaken(ctx context.Context) ([]int32, error) {
	newer, err := b.q.NewerStages(ctx, b.Pipeline.ID, b.stage.Number, b.backlog.ID)
	if err != nil || len(newer) == 0 {
		return []int32{}, err
	}
	key := b.Target.Layout.Key
	// Grouping needs no statistics to be fast, as a join would. A row that only
	// went to the queue has not been applied, so it overtakes nothing.
	rows, err := pg.Values[int32](ctx, b.tx, fmt.Sprintf(`
		SELECT min(n) FILTER (WHERE stage = $1) FROM georefresh.stage_row
		WHERE stage = ANY ($2::bigint[] || $1::bigint) AND (stage = $1 OR kind <> 'slow')
		GROUP BY %s, (key::text[])[%d] HAVING bool_or(stage = $1) AND bool_or(stage <> $1)`,
		key.Typed("key"), len(key)+1), b.stage.Number, newer)
	return append([]int32{}, rows...), err
}
