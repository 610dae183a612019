package backlog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/gate"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
)

// Plan is a backfill, cut into changes.
type Plan struct {
	Backlog  int64
	Warnings []string
}

// errReplan is a passing fault: the next attempt sees the pipeline as it is now.
var errReplan = errors.New("the pipeline changed while its backfill was being planned")

type planner struct {
	*pipeline.Pipeline
	Plan
	filter source.Filter
	// checkpoint is the one that a baseline starts from, if not the pipeline's.
	checkpoint source.Checkpoint
	// add takes each change of the plan.
	add func(ctx context.Context, s source.Selection, rows int) error
	// swept counts the target's rows that sweepTarget has met, and deletes those of them that are about to go.
	swept, deletes int64
}

// Backfill plans a read of the source. If a baseline is due it plans that, and
// ignores the filter; a baseline that is planned already is resumed.
func Backfill(ctx context.Context, p *pipeline.Pipeline, run pipeline.Run, filter source.Filter) (Plan, error) {
	for {
		plan, err := backfill(ctx, p, run, filter)
		if !errors.Is(err, errGrown) {
			return plan, err
		}
		if p, err = p.Reload(ctx); err != nil {
			return Plan{}, err
		}
	}
}

func backfill(ctx context.Context, p *pipeline.Pipeline, run pipeline.Run, filter source.Filter) (Plan, error) {
	kind := sqlc.KindBackfill
	if p.State.Baseline != sqlc.BaselineDone {
		if p.State.OpenBacklog != nil {
			return Plan{Backlog: *p.State.OpenBacklog}, nil
		}
		kind, filter = sqlc.KindBaseline, source.Filter{}
	}
	backlog, err := newBacklog(ctx, p, kind)
	if err != nil {
		return Plan{}, err
	}
	if backlog.Filter, err = json.Marshal(filter); err != nil {
		return Plan{}, err
	}

	plan := &planner{Pipeline: p, filter: filter}
	plan.add = plan.store
	if kind == sqlc.KindBaseline {
		if err := plan.skipAhead(ctx); err != nil {
			return Plan{}, err
		}
		if err := grow(ctx, p, run); err != nil { // starting the capture may have brought columns
			return Plan{}, err
		}
	}
	if err := p.Source.Probe(ctx, filter); err != nil {
		return Plan{}, err
	}
	if gate.NeedIndex(p.Config.Gates) {
		if err := buildSpatialIndex(ctx, p); err != nil {
			return Plan{}, err
		}
	}
	if plan.Backlog, err = store(ctx, sqlc.New(p.DB), backlog); err != nil {
		return Plan{}, err
	}
	if err = plan.fill(ctx); err == nil && kind == sqlc.KindBaseline {
		err = plan.openBaseline(ctx)
	}
	if err != nil {
		_ = sqlc.New(p.DB).DropBacklog(ctx, plan.Backlog) // or else retention does
	}
	if fault.Code(err) == pgerrcode.ForeignKeyViolation {
		err = errReplan
	}
	return plan.Plan, err
}

// skipAhead passes over what was written while the baseline was held, such as
// the reload after a TRUNCATE. The baseline reads those rows anyway.
func (p *planner) skipAhead(ctx context.Context) error {
	hold, err := refreshHold(ctx, p.Pipeline)
	if err == nil && hold != nil {
		p.checkpoint, err = p.Capture.Start(ctx)
	}
	return ExplainGap(p.Pipeline, err)
}

// fill stores the plan's changes, and tells the hold how much of the layer is about to go.
func (p *planner) fill(ctx context.Context) error {
	if err := p.cut(ctx); err != nil {
		return err
	}
	q := sqlc.New(p.DB)
	if p.filter.IsZero() {
		if err := q.SetLayerRows(ctx, p.Backlog, p.swept); err != nil {
			return err
		}
	}
	return q.ExpectDeletes(ctx, p.deletes, p.Backlog)
}

// cut hands all the changes to add.
func (p *planner) cut(ctx context.Context) error {
	if err := p.sweepTarget(ctx); err != nil {
		return err
	}
	if err := p.sweepLetters(ctx); err != nil {
		return err
	}
	return p.Source.Ranges(ctx, p.filter, p.Config.Batch, func(s source.Selection, rows int) error { return p.add(ctx, s, rows) })
}

func (p *planner) store(ctx context.Context, s source.Selection, rows int) error {
	_, err := sqlc.New(p.DB).AddChange(ctx, sqlc.AddChangeParams{
		BacklogID: p.Backlog, Keys: s.Keys, AfterKey: s.After, LastKey: s.Last, Size: int32(rows),
	})
	return err
}

// sweepTarget plans the keys that the target has and no range will bring. It
// asks the source for them by name, since two servers may order keys differently.
func (p *planner) sweepTarget(ctx context.Context) error {
	if p.Config.Target.Appends() { // they stay
		return nil
	}
	limit := p.Config.Batch.Rows
	var after *string
	var strays []string
	var rows, deletes int64
	for more := true; more; {
		var keys []string
		err := pg.Read(ctx, p.DB, func(tx pgx.Tx) (err error) {
			keys, err = p.Target.ActiveKeys(ctx, tx, after, limit, p.filter.Where, p.filter.BBox)
			return err
		})
		if p.filter.Where != "" && after == nil && fault.IsPermanent(err) {
			p.Warnings = append(p.Warnings, fmt.Sprintf("the target cannot answer the backfill's condition (%v), "+
				"so rows that have left the source are not looked for; a whole backfill finds them", err))
			return nil
		} else if err != nil {
			return fmt.Errorf("reading the target %s: %w", p.Layout.Target, err)
		}
		if more = len(keys) == limit; more {
			after = &keys[limit-1]
		}
		rows += int64(len(keys))

		missing, gone, err := p.missing(ctx, keys)
		if err != nil {
			return err
		}
		strays, deletes = append(strays, missing...), deletes+gone
		for len(strays) >= limit || !more && len(strays) > 0 {
			n := min(limit, len(strays))
			if err := p.add(ctx, source.Selection{Keys: strays[:n]}, n); err != nil {
				return err
			}
			strays = strays[n:]
		}
	}
	p.swept, p.deletes = rows, deletes
	return nil
}

// missing returns the keys that have left the filter, and how many of them have left the layer too.
func (p *planner) missing(ctx context.Context, keys []string) (missing []string, gone int64, err error) {
	if len(keys) == 0 {
		return nil, 0, nil
	}
	missing, err = p.Source.Missing(ctx, keys, p.filter)
	if err == nil && p.Config.Target.Replaces() { // a file that is still to be applied is left to its refresh
		missing, err = sqlc.New(p.DB).WithoutUndelivered(ctx, missing, p.State.ID, p.State.Checkpoint)
	}
	if err == nil && p.State.Baseline != sqlc.BaselineDone { // a baseline leaves rejected deletes as they are
		missing, err = sqlc.New(p.DB).WithoutRejected(ctx, missing, p.State.ID)
	}
	if err != nil || p.filter.IsZero() {
		return missing, int64(len(missing)), err
	}
	deleted, err := p.Source.Missing(ctx, missing, source.Filter{})
	return missing, int64(len(deleted)), err
}

// sweepLetters plans the dead letters whose rows are gone, which clears them.
func (p *planner) sweepLetters(ctx context.Context) error {
	for after := ""; p.filter.IsZero(); {
		keys, err := sqlc.New(p.DB).LetterKeys(ctx, p.State.ID, after, int32(p.Config.Batch.Rows))
		if err != nil || len(keys) == 0 {
			return err
		}
		after = keys[len(keys)-1]
		// The others are sweepTarget's, and changes that run side by side must not both write a key.
		err = pg.Read(ctx, p.DB, func(tx pgx.Tx) (err error) {
			keys, err = p.Target.Inactive(ctx, tx, keys)
			return err
		})
		if err != nil {
			return err
		}
		missing, err := p.Source.Missing(ctx, keys, p.filter)
		if err != nil {
			return err
		}
		if len(missing) > 0 {
			if err := p.add(ctx, source.Selection{Keys: missing}, len(missing)); err != nil {
				return err
			}
		}
	}
	return nil
}

// openBaseline makes this the plan that all runs work on, unless there is one by now.
func (p *planner) openBaseline(ctx context.Context) error {
	return p.Locked(ctx, func(tx pgx.Tx, now sqlc.Pipeline) error {
		if now.CheckpointVersion != p.State.CheckpointVersion || now.Baseline != p.State.Baseline || now.OpenBacklog != nil {
			return errReplan
		}
		q := sqlc.New(tx)
		if p.checkpoint != nil {
			if _, err := q.MoveCheckpoint(ctx, sqlc.MoveCheckpointParams{ID: now.ID, FromVersion: now.CheckpointVersion, Checkpoint: p.checkpoint}); err != nil {
				return err
			}
		}
		if err := p.History().Align(ctx, tx); err != nil {
			return err
		}
		empty, err := p.Target.IsEmpty(ctx, tx)
		if err != nil {
			return err
		}
		if empty {
			now.Baseline = sqlc.BaselineLoading
			if err := q.ZeroTotals(ctx, now.ID); err != nil {
				return err
			}
			if err := p.Keeper(tx, now).Refill(ctx); err != nil {
				return err
			}
		}
		return q.OpenBaseline(ctx, p.Backlog, now.Baseline, now.ID)
	})
}
