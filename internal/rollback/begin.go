package rollback

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

// errRedefined is a passing fault: the next attempt sees the pipeline as it is now.
var errRedefined = errors.New("the pipeline was defined anew meanwhile")

// Begin pauses the pipeline and opens the rollback's backlog, whose number is its plan. That is 0,
// and nothing is changed, if there is nothing to undo. It joins a rollback to the same batch that
// is under way, and replaces any other, since nothing tells whether that one's run is alive.
func Begin(ctx context.Context, p *pipeline.Pipeline, run string, to int64) (plan int64, err error) {
	err = p.Locked(ctx, func(tx pgx.Tx, now sqlc.Pipeline) error {
		q := sqlc.New(tx)
		if now.Generation != p.State.Generation {
			return errRedefined
		}
		switch last, err := q.RollbackOf(ctx, now.ID); {
		case errors.Is(err, pgx.ErrNoRows):
		case err != nil:
			return err
		case last.Rollback.Run == run, last.Open && now.Paused && last.Rollback.ToBatch == to:
			plan = last.Rollback.Backlog
			return nil
		}
		// Pruning takes this lock too, and then leaves the versions alone while the backlog exists.
		if err := q.LockVersions(ctx, now.ID); err != nil {
			return err
		}
		if err := Check(ctx, tx, p, now, to); err != nil || to == now.LastBatch {
			return err
		}
		plan, err = open(ctx, tx, p, now, run, to)
		return err
	})
	return plan, err
}

func open(ctx context.Context, tx pgx.Tx, p *pipeline.Pipeline, now sqlc.Pipeline, run string, to int64) (plan int64, err error) {
	q := sqlc.New(tx)
	stops, err := findStops(ctx, tx, p, to)
	if err != nil {
		return 0, err
	}
	if err := q.EndRollbacks(ctx, now.ID); err != nil {
		return 0, err
	}
	if err := q.HaltForRollback(ctx, now.ID); err != nil {
		return 0, err
	}
	plan, err = q.OpenBacklog(ctx, sqlc.OpenBacklogParams{
		PipelineID: now.ID, Generation: now.Generation, Kind: sqlc.KindRollback, Filter: []byte("{}"), LayerRows: now.ActiveRows, OpenedAt: time.Now(),
	})
	if err != nil {
		return 0, err
	}
	return plan, q.OpenRollback(ctx, sqlc.OpenRollbackParams{
		PipelineID: now.ID, Run: run, Backlog: plan, ToBatch: to, Stops: append(stops, to), Aim: now.LastBatch,
	})
}

// findStops returns the batches, the latest first, whose states a rollback has to pass through.
//
// Rows go straight back where they can. But two that have swapped a unique value, by way of a third
// value, block each other. So it stops wherever a row changed such a value and was written again
// later. Between two stops each row changes them once at most, and some order of the rows fits.
func findStops(ctx context.Context, tx pgx.Tx, p *pipeline.Pipeline, to int64) ([]int64, error) {
	columns, err := p.Target.Exclusive(ctx, tx)
	if err != nil || len(columns) == 0 {
		return nil, err
	}
	past, err := readPast(ctx, sqlc.New(tx), p)
	if err != nil {
		return nil, err
	}
	claim := pg.List(columns, func(_ int, name string) string {
		switch at := slices.Index(p.Layout.FieldNames(), name); {
		case at >= 0:
			return fmt.Sprintf("(%s)[%d]", past.vals(), at+1)
		case name == p.Layout.Geometry.Name:
			return "sha256(v.old_geom)"
		case name == p.Config.Target.ActiveColumn:
			return "v.old_active"
		}
		return "NULL"
	})
	return pg.Values[int64](ctx, tx, fmt.Sprintf(`
		SELECT DISTINCT batch FROM (
			SELECT batch, existed, claim, lead(claim) OVER (PARTITION BY %s ORDER BY batch) AS next
			FROM (SELECT v.key, v.batch, v.old_active IS NOT NULL AS existed, ROW(v.old_active IS NULL, %s)::text AS claim
				FROM georefresh.version v WHERE v.pipeline_id = $1 AND v.batch > $2) v) v
		WHERE existed AND claim <> next ORDER BY batch DESC`, p.Layout.Key.Typed("key"), claim), p.State.ID, to)
}
