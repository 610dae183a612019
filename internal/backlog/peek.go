package backlog

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
)

// Peek cuts pending work into the changes that a refresh would make of it, and stores none.
type Peek struct {
	*pipeline.Pipeline
	// Try is given each change with its backlog. It returns the keys that it puts off for the slow path.
	Try func(context.Context, *sqlc.Backlog, Change) (slow []string, err error)
	// Read reports whether Try has met a key, which would take it off the queue.
	Read func(key string) bool

	slow []string
}

// Captured goes through the keys to revisit, the capture's pending changes, and the rest
// of the queue. A routine gap is returned as it is: it would make a baseline due.
func (p *Peek) Captured(ctx context.Context) error {
	var backlog *sqlc.Backlog
	first := true
	each := func(page source.Page) (err error) {
		if backlog == nil {
			if backlog, err = p.open(ctx, first, page); err != nil {
				return err
			}
		}
		if len(page.Keys) > 0 {
			err = p.try(ctx, backlog, source.Selection{Keys: page.Keys})
		}
		if first = false; !page.More {
			backlog = nil
		}
		return err
	}
	err := eachRevisit(ctx, p.Pipeline, func(keys []string) error { return each(source.Page{Keys: keys, More: true}) })
	if err == nil {
		err = p.Capture.Peek(ctx, p.State.Checkpoint, p.Config.Batch, each)
	}
	if err == nil { // after a TRUNCATE meanwhile, the keys have only looked deleted
		err = p.Capture.Verify(ctx, p.State.Checkpoint)
	}
	if gap := source.AsGap(err); gap != nil && gap.Routine {
		return gap
	} else if err != nil {
		return ExplainGap(p.Pipeline, err)
	}
	return p.Queued(ctx)
}

// open returns the backlog that begins with a page. Only the first is foretold, as the checkpoint stays.
func (p *Peek) open(ctx context.Context, first bool, page source.Page) (*sqlc.Backlog, error) {
	if !first {
		backlog, err := newBacklog(ctx, p.Pipeline, sqlc.KindRefresh)
		return &backlog, err
	}
	backlog, err := openBacklog(ctx, p.Pipeline, 0)
	if err != nil {
		return nil, err
	}
	if due, err := needsForetelling(ctx, p.Pipeline, backlog, page); err != nil || !due {
		return &backlog, err
	}
	_, deletes, err := foretell(ctx, p.Pipeline, backlog)
	backlog.ExpectedDeletes = backlog.Deleted + deletes
	return &backlog, err
}

// Backfill goes through a backfill's or a baseline's read of the source, and the target's rows that it lacks.
func (p *Peek) Backfill(ctx context.Context, kind string, filter source.Filter) error {
	// The hold must know of all the deletes before the first change, and the changes are not kept.
	plan := &planner{Pipeline: p.Pipeline, filter: filter, add: func(context.Context, source.Selection, int) error { return nil }}
	if err := plan.sweepTarget(ctx); err != nil {
		return err
	}
	stored, err := json.Marshal(filter)
	if err != nil {
		return err
	}
	backlog := &sqlc.Backlog{Kind: kind, Filter: stored, LayerRows: plan.swept, ExpectedDeletes: plan.deletes}
	if !filter.IsZero() {
		backlog.LayerRows = p.State.ActiveRows
	}
	plan.add = func(ctx context.Context, s source.Selection, _ int) error {
		s.Filter = filter
		return p.try(ctx, backlog, s)
	}
	if err := plan.cut(ctx); err != nil {
		return err
	}
	return p.slowly(ctx, 1)
}

// try tries a change. The slow path has its turn as soon as it has a full batch, so few keys wait.
func (p *Peek) try(ctx context.Context, backlog *sqlc.Backlog, s source.Selection) error {
	slow, err := p.Try(ctx, backlog, Change{Selected: s, Queued: backlog.Kind == sqlc.KindQueue})
	if err != nil {
		return err
	}
	p.slow = append(p.slow, slow...)
	return p.slowly(ctx, slowKeys)
}

// slowly takes keys through the slow path, while at least so many wait.
func (p *Peek) slowly(ctx context.Context, least int) error {
	for len(p.slow) >= least {
		n, err := p.Source.Fit(ctx, p.slow[:min(len(p.slow), slowKeys, p.Config.Batch.Rows)], p.Config.Batch.Bytes)
		if err != nil {
			return err
		}
		change := Change{Selected: source.Selection{Keys: p.slow[:n]}, Slow: true, Queued: true}
		again, err := p.Try(ctx, &sqlc.Backlog{Kind: sqlc.KindQueue}, change)
		if err != nil {
			return err
		}
		p.slow = append(p.slow[n:], again...)
	}
	return nil
}

// Queued goes through the keys that earlier runs have put off.
func (p *Peek) Queued(ctx context.Context) error {
	err := p.eachQueued(ctx, true, func(keys []string) error {
		p.slow = append(p.slow, keys...)
		return p.slowly(ctx, slowKeys)
	})
	if err != nil {
		return err
	}
	err = p.eachQueued(ctx, false, func(keys []string) error {
		for len(keys) > 0 {
			n, err := p.Source.Fit(ctx, keys, p.Config.Batch.Bytes)
			if err != nil {
				return err
			}
			if err := p.try(ctx, &sqlc.Backlog{Kind: sqlc.KindQueue}, source.Selection{Keys: keys[:n]}); err != nil {
				return err
			}
			keys = keys[n:]
		}
		return nil
	})
	if err != nil {
		return err
	}
	return p.slowly(ctx, 1)
}

func (p *Peek) eachQueued(ctx context.Context, slow bool, each func(keys []string) error) error {
	for at := (sqlc.QueuedAfterParams{PipelineID: p.State.ID, Slow: slow, Most: int32(p.Config.Batch.Rows)}); ; {
		keys, err := sqlc.New(p.DB).QueuedAfter(ctx, at)
		if err != nil || len(keys) == 0 {
			return err
		}
		at.After = keys[len(keys)-1]
		if err := each(slices.DeleteFunc(keys, p.Read)); err != nil {
			return err
		}
	}
}
