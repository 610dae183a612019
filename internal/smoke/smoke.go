// Package smoke reads back from the target the rows that batches have written,
// and checks their count, their validity and their checksums.
package smoke

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

// Test tests every batch that has not been tested, whichever run applied it, and
// returns how many those were. The verdict is stored with the batch, so a
// repeated Test gives the same one, and later runs are not stopped by it.
func Test(ctx context.Context, p *pipeline.Pipeline, run string) (int, error) {
	q := sqlc.New(p.DB)
	batches, err := q.UntestedBatches(ctx, p.State.ID)
	if err != nil {
		return 0, err
	}
	var tested, loads []int64
	for _, b := range batches {
		tested = append(tested, b.Number)
		if isLoad(p, b) {
			loads = append(loads, b.Number)
		} else if err := judge(ctx, p, []int64{b.Number}, func(tx pgx.Tx, _ sqlc.Pipeline) (string, error) { return testBatch(ctx, tx, p, b) }); err != nil {
			return 0, err
		}
	}
	if len(loads) > 0 {
		if err := judge(ctx, p, loads, func(tx pgx.Tx, state sqlc.Pipeline) (string, error) { return testLoad(ctx, tx, p, state) }); err != nil {
			return 0, err
		}
	}

	failed, err := q.SmokeFailureOfRun(ctx, p.State.ID, run, tested)
	if errors.Is(err, pgx.ErrNoRows) {
		return len(tested), nil
	} else if err != nil {
		return 0, err
	}
	return 0, fault.Permanentf(
		fmt.Sprintf("see what else writes to the table, such as a trigger, and then run `georefresh backfill %s`", p.Config.Name),
		"the smoke test of batch %d failed in %s: %s", failed.Number, p.Layout.Target, failed.Failure)
}

// judge runs a test on one snapshot of the target and the state, and stores its verdict.
func judge(ctx context.Context, p *pipeline.Pipeline, batches []int64, test func(pgx.Tx, sqlc.Pipeline) (string, error)) error {
	var failure string
	err := pg.Read(ctx, p.DB, func(tx pgx.Tx) error {
		// Locked first, so that the table cannot be reshaped after the snapshot.
		if err := pg.ExecAll(ctx, tx, p.Target.Steady()); err != nil {
			return err
		}
		state, err := sqlc.New(tx).PipelineByID(ctx, p.State.ID)
		if err == nil && state.Definition == p.State.Definition {
			failure, err = test(tx, state)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("reading back from %s: %w", p.Layout.Target, err)
	}
	return sqlc.New(p.DB).RecordSmokeTest(ctx, failure, p.State.ID, batches)
}

// missing is the problem of a row that is not there.
const missing = "is missing"

// written has the rows that the batch $2 of the pipeline $1 is known to have written.
const written = `(
	SELECT key, new_active, new_hash FROM georefresh.version WHERE pipeline_id = $1 AND batch = $2
	UNION ALL
	SELECT unnest(keys), unnest(new_active), unnest(new_hash) FROM georefresh.sample WHERE pipeline_id = $1 AND batch = $2)`

const readBack = `
SELECT key, problem FROM (
	SELECT v.key, t.batch, CASE
			WHEN v.new_active IS NULL THEN CASE WHEN t.active IS NOT NULL THEN 'is still there' END
			WHEN t.active IS NULL THEN CASE WHEN NOT %s THEN '` + missing + `' END
			WHEN t.active AND NOT t.valid AND NOT $3 THEN 'has an invalid geometry'
			WHEN t.active <> v.new_active OR georefresh.row_hash(t.vals, t.geom) <> v.new_hash THEN 'has another checksum'
		END AS problem
	FROM ` + written + ` v LEFT JOIN %s t ON true
	OFFSET 0) r
WHERE problem IS NOT NULL
  AND coalesce((SELECT number FROM georefresh.batch b WHERE b.pipeline_id = $1 AND b.key = r.batch), 0) <= $2`

// readBackQuery keeps to a batch's partitions, and does not miss the rows of those that have been dropped.
func readBackQuery(ctx context.Context, tx pgx.Tx, p *pipeline.Pipeline, b sqlc.Batch) (query string, err error) {
	table, now := p.Target, time.Time{}
	if table.Partitioned() {
		if now, err = sqlc.New(tx).Clock(ctx); err != nil {
			return "", err
		}
		table, err = table.Narrow(ctx, tx, "SELECT key FROM "+written+" v", b.PipelineID, b.Number)
	}
	return fmt.Sprintf(readBack, table.Unkept("v.key", now), table.LookupChecked("v.key")), err
}

// testBatch reads back each row that the batch wrote, or a sample if it kept no versions, unless a later batch has written it again.
func testBatch(ctx context.Context, tx pgx.Tx, p *pipeline.Pipeline, b sqlc.Batch) (string, error) {
	if b.Definition != p.State.Definition || b.Inserted+b.Updated+b.Deleted == 0 {
		return "", nil
	}
	type suspect struct{ Key, Problem string }
	restored := b.Kind == sqlc.KindRollback // an existing table may have had invalid shapes
	query, err := readBackQuery(ctx, tx, p, b)
	if err != nil {
		return "", err
	}
	suspects, err := pg.Structs[suspect](ctx, tx, query, b.PipelineID, b.Number, restored)
	if err != nil || len(suspects) == 0 {
		return "", err
	}
	// A row that a later batch deleted for good does not say so itself.
	keys := make([]string, len(suspects))
	for i, s := range suspects {
		keys[i] = s.Key
	}
	later, err := sqlc.New(tx).WrittenAfter(ctx, b.PipelineID, b.Number, keys)
	if err != nil {
		return "", err
	}
	unrecorded, err := sqlc.New(tx).DeletedUnrecorded(ctx, b.PipelineID, b.Number)
	if err != nil {
		return "", err
	}
	slices.Sort(later)
	suspects = slices.DeleteFunc(suspects, func(s suspect) bool {
		_, found := slices.BinarySearch(later, s.Key)
		return found || unrecorded && s.Problem == missing
	})
	if len(suspects) == 0 {
		return "", nil
	}
	return fmt.Sprintf("%d of its %d rows do not read back as written; the row %v %s",
		len(suspects), b.Inserted+b.Updated+b.Deleted, pg.ShowKey(suspects[0].Key), suspects[0].Problem), nil
}
