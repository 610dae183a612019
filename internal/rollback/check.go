// Package rollback takes a target back to its state after an earlier batch. It
// makes stages of the versions that later batches replaced, for Apply to commit.
package rollback

import (
	"context"
	"fmt"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

// RefusedError says why a rollback does not begin, or does not go on. It is no fault of the pipeline.
type RefusedError struct{ Reason string }

func (r *RefusedError) Error() string { return r.Reason }

func refusef(format string, args ...any) error { return &RefusedError{fmt.Sprintf(format, args...)} }

// Check returns a [*RefusedError] unless the pipeline, in the state now, can go back to a batch. It changes nothing.
func Check(ctx context.Context, db pg.DB, p *pipeline.Pipeline, now sqlc.Pipeline, to int64) error {
	switch {
	case !p.Config.KeepVersions:
		return refusef("%s has `keep_versions: false`, so there are no old versions to go back to", now.Name)
	case !p.Defined() || now.LastBatch == 0:
		return refusef("%s has no batches, so there is nothing to roll back", now.Name)
	case now.Baseline == sqlc.BaselineLoading:
		return refusef("%s is in its first load, which keeps no old versions; it can go back to the last batch of that load at the earliest", now.Name)
	case to == now.LastBatch:
		return nil
	}
	if exists, err := p.Target.Exists(ctx, db); err != nil {
		return err
	} else if !exists {
		return refusef("the target %s is missing, so there is nothing to roll back; a refresh loads it anew", p.Layout.Target)
	}
	earliest, obstacle, err := horizon(ctx, sqlc.New(db), p, now)
	switch {
	case err != nil:
		return err
	case to > now.LastBatch:
		obstacle = fmt.Sprintf("its last batch is %d", now.LastBatch)
	case to >= earliest:
		return nil
	}
	return refusef("%s cannot go back to batch %d: %s; the earliest that it can go back to is batch %d", now.Name, to, obstacle, earliest)
}

// horizon returns the earliest batch whose state can be restored, and what stands in the way of those before.
func horizon(ctx context.Context, q *sqlc.Queries, p *pipeline.Pipeline, now sqlc.Pipeline) (earliest int64, obstacle string, err error) {
	lost, err := q.VersionsLost(ctx, now.ID)
	if err != nil {
		return 0, "", err
	}
	past, err := readPast(ctx, q, p)
	if err != nil {
		return 0, "", err
	}
	reshaped, err := q.FirstBatchUnder(ctx, now.ID, past.since)
	switch earliest = max(lost.Loaded, lost.Unkept, lost.Pruned, reshaped); earliest {
	case 0:
		obstacle = "batches are numbered from 1"
	case lost.Loaded:
		obstacle = "a first load keeps no old versions"
	case lost.Unkept:
		obstacle = fmt.Sprintf("batch %d was applied under `keep_versions: false`", lost.Unkept)
	case lost.Pruned:
		obstacle = fmt.Sprintf("old versions are kept only for the retention, which is %s", p.Config.Retention)
	default:
		obstacle = "its old rows do not fit the target any more, since " + past.obstacle
	}
	return min(earliest, now.LastBatch), obstacle, err
}
