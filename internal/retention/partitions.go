package retention

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/apply"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

const (
	// droppedAtOnce bounds the partitions of one batch, and so the time that readers wait for it.
	droppedAtOnce = 8
	// dropFor is how long a run goes on to further batches, while its changes wait.
	dropFor = 10 * time.Second
	// arrivalsAtOnce keeps each delete short.
	arrivalsAtOnce = 10_000
)

// DropPartitions drops the partitions that are past target.partition.keep, and the late arrivals with them, and counts the partitions.
// What stands in the way fails no run, since fresh rows matter more: it is added to p's notes, and a later run tries again.
func DropPartitions(ctx context.Context, p *pipeline.Pipeline, run pipeline.Run) (dropped int, err error) {
	if !p.Defined() || !p.Target.Partitioned() || p.Config.Target.Partition.Keep == 0 || p.State.Paused || p.State.Baseline != sqlc.BaselineDone {
		return 0, nil
	}
	now, err := sqlc.New(p.DB).Clock(ctx)
	if err != nil {
		return 0, err
	}
	if err := pruneArrivals(ctx, p, now); err != nil {
		return 0, err
	}
	for more, began := true, time.Now(); more && err == nil && time.Since(began) < dropFor; {
		var some int
		some, more, err = dropSome(ctx, p, run, now)
		dropped += some
	}
	var note string
	switch code := fault.Code(err); {
	case code == pgerrcode.LockNotAvailable, code == pgerrcode.DeadlockDetected:
		note = fmt.Sprintf("dropping the old partitions of %s is put off, since another transaction is using the table", p.Layout.Target)
	case fault.IsPermanent(err):
		note = fmt.Sprintf("the old partitions of %s stay until this is mended: %v", p.Layout.Target, err)
	default:
		return dropped, err
	}
	p.Log.Warn(note)
	p.Notes = append(p.Notes, note)
	return dropped, nil
}

func dropSome(ctx context.Context, p *pipeline.Pipeline, run pipeline.Run, moment time.Time) (dropped int, more bool, err error) {
	if due, err := rehearse(ctx, p, moment); err != nil || !due {
		return 0, false, err
	}
	drop, number := apply.Drop{Config: p.Config, Target: p.Target, WorkflowID: run.WorkflowID, RunID: run.ID}, int64(0)
	err = p.Locked(ctx, func(tx pgx.Tx, now sqlc.Pipeline) error {
		if now.Paused || now.Generation != p.State.Generation || !p.KeepsAs(now) {
			return nil
		}
		outlived, err := p.Target.Outlived(ctx, tx, moment)
		if err != nil || len(outlived) == 0 {
			return err
		}
		drop.Pipeline, drop.Partitions, more = now, outlived[:min(len(outlived), droppedAtOnce)], len(outlived) > droppedAtOnce
		number, err = drop.Run(ctx, tx)
		return err
	})
	if err != nil {
		return 0, false, err
	}
	for _, partition := range drop.Partitions {
		p.Log.Info("dropped a partition", "partition", partition.Table, "batch", number)
	}
	p.State.LastBatch = max(p.State.LastBatch, number)
	return len(drop.Partitions), more, nil
}

// rehearse makes the next drop and undoes it. Or else each run would read the
// partitions while its changes wait, only to find the same lock or view in the way.
func rehearse(ctx context.Context, p *pipeline.Pipeline, moment time.Time) (due bool, err error) {
	errUndo := errors.New("rehearsed")
	err = pg.Write(ctx, p.DB, func(tx pgx.Tx) error {
		if outlived, err := p.Target.Outlived(ctx, tx, moment); err != nil || len(outlived) == 0 {
			return err
		}
		if err := p.Target.Seize(ctx, tx); err != nil {
			return err
		}
		outlived, err := p.Target.Outlived(ctx, tx, moment) // another run may have come first
		if err != nil {
			return err
		}
		return cmp.Or(p.Target.DropPartitions(ctx, tx, outlived[:min(len(outlived), droppedAtOnce)]), errUndo)
	})
	if errors.Is(err, errUndo) {
		return true, nil
	}
	return false, err
}

func pruneArrivals(ctx context.Context, p *pipeline.Pipeline, now time.Time) error {
	prune := sqlc.PruneArrivalsParams{
		PipelineID: p.State.ID, Retention: p.Config.Retention, Keep: p.Config.Target.Partition.Keep,
		KeptFrom: p.Target.KeptFrom(now), Latest: p.Target.Latest(now), Most: arrivalsAtOnce,
	}
	for more := true; more; {
		err := pg.Write(ctx, p.DB, func(tx pgx.Tx) error {
			keys, err := sqlc.New(tx).PruneArrivals(ctx, prune)
			if more = len(keys) == arrivalsAtOnce; err != nil || len(keys) == 0 {
				return err
			}
			return apply.ForgetCarried(ctx, tx, p.Config, p.State.ID, "SELECT unnest($1::text[])", keys)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
