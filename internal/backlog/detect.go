// Package backlog cuts pending work into changes of one batch each: from a
// capture for a refresh, from the whole source for a backfill, and from the
// queue of keys that were put off.
//
// A change is a row in the state schema, so a workflow needs only its number.
package backlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/apply"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/gate"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
)

// maxCount bounds the counting of a backlog.
const maxCount = 100_000_000

// wholeLayer is the stored form of a filter that lets every row through.
var wholeLayer = []byte("{}")

// Next is what a run should do next. Its zero value means to ask again.
type Next struct {
	Change int64
	Keys   int
	// Pending is the size of a backlog of several batches, where it was counted.
	Pending int64
	// More is set if the capture's backlog goes on beyond the change.
	More bool

	CaughtUp bool
	// BaselineDue says why the whole source must be read first.
	BaselineDue string
}

// CaughtUp reports whether all that was committed in the source before a time,
// by the state's clock, has been applied, but for what backpressure puts off.
func CaughtUp(ctx context.Context, p *pipeline.Pipeline, since time.Time) (bool, error) {
	q := sqlc.New(p.DB)
	now, err := q.PipelineByID(ctx, p.State.ID)
	if err != nil || now.Baseline != sqlc.BaselineDone || behind(now, since) {
		return false, err
	}
	current := *p
	current.State = now
	if due, err := queueIsDue(ctx, &current); err != nil || due {
		return false, err
	}
	due, err := hasExpired(ctx, p, since)
	return !due && err == nil, err
}

func behind(state sqlc.Pipeline, since time.Time) bool {
	return !since.IsZero() && (state.CaughtUpAt == nil || state.CaughtUpAt.Before(since))
}

// Detect finds the next change: first the keys to revisit, then those committed before
// since, and then the rest of the queue. With a zero time it takes only the last. The hold
// counts recentDeletes, which are applied already, as a part of a new backlog.
func Detect(ctx context.Context, p *pipeline.Pipeline, run pipeline.Run, since time.Time, recentDeletes int64) (Next, error) {
	if p.State.Baseline != sqlc.BaselineDone {
		return Next{BaselineDue: p.State.BaselineReason}, nil
	}
	if next, err := fromHeldQueue(ctx, p); err != nil || next.Change != 0 {
		return next, err
	}
	revisits, err := revisitsAfter(ctx, p, "")
	if err != nil {
		return Next{}, err
	}
	switch {
	case since.IsZero():
		return fromQueue(ctx, p)
	case !behind(p.State, since) && len(revisits) == 0:
		return afterCapture(ctx, p, since)
	}
	next, err := fromCapture(ctx, p, run, revisits, recentDeletes)
	switch gap := source.AsGap(err); {
	case gap != nil && gap.Routine:
		return Next{}, p.Restart(ctx, gap.Cause)
	case gap != nil:
		return Next{}, ExplainGap(p, gap)
	case errors.Is(err, apply.ErrLost), errors.Is(err, errGrown):
		return Next{}, nil
	case err == nil && next.Change == 0:
		next.CaughtUp, err = CaughtUp(ctx, p, since)
	}
	return next, err
}

// ExplainGap gives a gap its remedy, and returns any other error as it is.
func ExplainGap(p *pipeline.Pipeline, err error) error {
	if source.AsGap(err) == nil {
		return err
	}
	return fault.Permanentf(fmt.Sprintf(
		"run `georefresh backfill %s`, which sets the capture up again and reads the whole source", p.Config.Name), "%w", err)
}

// refreshHold returns the hold on the refreshes, or nil.
func refreshHold(ctx context.Context, p *pipeline.Pipeline) (*sqlc.Hold, error) {
	hold, err := sqlc.New(p.DB).HoldOf(ctx, p.State.ID, false)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	return &hold, err
}

func fromCapture(ctx context.Context, p *pipeline.Pipeline, run pipeline.Run, revisits []string, recentDeletes int64) (next Next, err error) {
	backlog, err := openBacklog(ctx, p, recentDeletes)
	if err != nil {
		return next, err
	}
	if err := heedAge(ctx, p, backlog); err != nil {
		return next, err
	}
	var page source.Page
	if len(revisits) > 0 {
		page, err = revisitPage(ctx, p, run, revisits)
	} else {
		page, err = nextPage(ctx, p, run)
	}
	if err != nil {
		return next, err
	}
	if backlog.Reaches = page.Reaches; page.Reaches != nil && !behind(p.State, *page.Reaches) {
		backlog.Reaches = &time.Time{} // it has been further than that
	}
	if len(page.Keys) == 0 {
		return next, passOver(ctx, p, backlog, page)
	}

	foretold, err := needsForetelling(ctx, p, backlog, page)
	if err != nil {
		return next, err
	}
	var deletes int64
	if foretold {
		if next.Pending, deletes, err = foretell(ctx, p, backlog); err != nil {
			return next, err
		}
	}

	next.Keys, next.More = len(page.Keys), page.More
	if err := heed(ctx, p, source.Lag{Changes: max(next.Pending, int64(next.Keys))}); err != nil {
		return next, err
	}
	err = p.Locked(ctx, func(tx pgx.Tx, now sqlc.Pipeline) (err error) {
		q := sqlc.New(tx)
		if now.CheckpointVersion != p.State.CheckpointVersion {
			return apply.ErrLost
		}
		if backlog.ID == 0 {
			if backlog.ID, err = store(ctx, q, backlog); err != nil {
				return err
			}
		}
		if foretold {
			if err := q.ExpectDeletes(ctx, deletes, backlog.ID); err != nil {
				return err
			}
		}
		next.Change, err = q.AddChange(ctx, sqlc.AddChangeParams{
			BacklogID: backlog.ID, Keys: page.Keys, Size: int32(len(page.Keys)),
			FromVersion: &now.CheckpointVersion, Checkpoint: page.Next, More: page.More,
		})
		return err
	})
	return next, err
}

// errGrown says that the pipeline has been defined anew, for its source's new or widened columns.
var errGrown = errors.New("the source's columns have changed")

// nextPage asks the capture, unless the source has outgrown the layout.
func nextPage(ctx context.Context, p *pipeline.Pipeline, run pipeline.Run) (source.Page, error) {
	// A column that a carried source has lost may be back in what it has yet to take.
	if err := grow(ctx, p, run); err != nil && (!p.Config.Source.Carries() || !fault.IsPermanent(err)) {
		return source.Page{}, err
	}
	page, err := p.Capture.Detect(ctx, p.State.Checkpoint, p.Config.Batch)
	if p.Config.Source.Carries() && (err == nil || fault.IsPermanent(err)) { // what it has just taken may have other columns
		err = cmp.Or(grow(ctx, p, run), err)
	}
	return page, err
}

func grow(ctx context.Context, p *pipeline.Pipeline, run pipeline.Run) error {
	grown, err := p.Grow(ctx, run)
	if grown {
		return errGrown
	}
	return err
}

// openBacklog returns the backlog that the checkpoint is in, or else a new one that is not stored yet.
func openBacklog(ctx context.Context, p *pipeline.Pipeline, recentDeletes int64) (sqlc.Backlog, error) {
	if p.State.OpenBacklog == nil {
		hold, err := refreshHold(ctx, p)
		if err != nil {
			return sqlc.Backlog{}, err
		} else if hold != nil { // or else a delete that was held halfway would pass at the next try
			recentDeletes = hold.Applied
		}
		backlog, err := newBacklog(ctx, p, sqlc.KindRefresh)
		backlog.Deleted, backlog.LayerRows = recentDeletes, backlog.LayerRows+recentDeletes
		return backlog, err
	}
	backlog, err := sqlc.New(p.DB).BacklogByID(ctx, *p.State.OpenBacklog)
	if errors.Is(err, pgx.ErrNoRows) {
		err = apply.ErrLost
	}
	return backlog, err
}

func newBacklog(ctx context.Context, p *pipeline.Pipeline, kind string) (sqlc.Backlog, error) {
	now, err := sqlc.New(p.DB).Clock(ctx)
	return sqlc.Backlog{
		PipelineID: p.State.ID, Generation: p.State.Generation, Kind: kind, Filter: wholeLayer, LayerRows: p.State.ActiveRows, OpenedAt: now,
	}, err
}

func store(ctx context.Context, q *sqlc.Queries, b sqlc.Backlog) (int64, error) {
	return q.OpenBacklog(ctx, sqlc.OpenBacklogParams{
		PipelineID: b.PipelineID, Generation: b.Generation, Kind: b.Kind, Filter: b.Filter,
		LayerRows: b.LayerRows, Deleted: b.Deleted, OpenedAt: b.OpenedAt, Reaches: b.Reaches,
	})
}

// passOver ends a backlog that has no more keys, and so makes no batch.
func passOver(ctx context.Context, p *pipeline.Pipeline, backlog sqlc.Backlog, page source.Page) error {
	if page.Next == nil && backlog.ID != 0 { // it had only keys to revisit
		page.Next = p.State.Checkpoint
	}
	if page.Next == nil {
		q := sqlc.New(p.DB)
		if marked, err := q.MarkCaughtUp(ctx, backlog.OpenedAt, p.State.ID, p.State.CheckpointVersion); err != nil || marked == 0 {
			return err
		}
		return gate.Release(ctx, q, backlog) // what was held has vanished
	}
	return p.Locked(ctx, func(tx pgx.Tx, _ sqlc.Pipeline) error {
		return apply.MoveCheckpoint(ctx, sqlc.New(tx), backlog, p.State.CheckpointVersion, page.Next, false)
	})
}

// needsForetelling reports whether the hold must be told what lies beyond a page.
// The gate in Apply sees all of a backlog that has only one batch.
func needsForetelling(ctx context.Context, p *pipeline.Pipeline, backlog sqlc.Backlog, page source.Page) (bool, error) {
	hold, err := refreshHold(ctx, p)
	if due := hold != nil && hold.Decision == nil || backlog.ID == 0 && page.More; due || err != nil || backlog.ID == 0 {
		return due, err
	}
	return gateHolds(ctx, p, sqlc.KindRefresh) // the rows may have come back since
}

// foretell counts the pending changes and, if there are enough of them to be
// held, the deletes among them.
func foretell(ctx context.Context, p *pipeline.Pipeline, backlog sqlc.Backlog) (pending, deletes int64, err error) {
	lag, err := p.Capture.Lag(ctx, p.State.Checkpoint, maxCount)
	if err != nil {
		return 0, 0, err
	}
	revisits, err := sqlc.New(p.DB).CountRevisits(ctx, p.State.ID)
	if pending = lag.Changes + revisits; err != nil || !p.Config.HoldsDeletes(backlog.Deleted+pending, backlog.LayerRows) {
		return pending, 0, err
	}
	err = vanishing(ctx, p, func(keys []string) error {
		return pg.Read(ctx, p.DB, func(tx pgx.Tx) (err error) {
			if p.Capture.Rereads() {
				if keys, err = sqlc.New(tx).WithoutRejected(ctx, keys, p.State.ID); err != nil {
					return err
				}
			}
			inactive, err := p.Target.Inactive(ctx, tx, keys)
			deletes += int64(len(keys) - len(inactive))
			return err
		})
	})
	return pending, deletes, err
}
