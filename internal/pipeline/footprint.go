package pipeline

import (
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
)

// install sets up the capture, once the state knows that it may be there.
func (p *Pipeline) install(ctx context.Context) error {
	if statements, err := p.Capture.Setup(ctx); err != nil || p.Capture.Footprint() == "" && len(statements) == 0 {
		return err
	}
	if err := sqlc.New(p.DB).NoteFootprint(ctx, p.State.ID, p.Capture.Footprint()); err != nil {
		return err
	}
	return p.Capture.Install(ctx)
}

// GiveWay is [source.Yielder.GiveWay] for a pipeline's capture, if it has such a one. It is for
// every run that fails, since the change that harms the application may be just what has stopped it.
func (r *Runtime) GiveWay(ctx context.Context, name string, failure error) error {
	if p, err := r.Find(ctx, name); err == nil {
		if yielder, has := p.Capture.(source.Yielder); has {
			return yielder.GiveWay(ctx, failure)
		}
	}
	return failure
}

// RemoveStrays takes out of the source the captures that the definition does not
// use, such as an earlier one's. It spares those younger than age, which a run may
// be about to adopt. A failure is only logged, since a later call tries again.
func (p *Pipeline) RemoveStrays(ctx context.Context, age time.Duration) {
	var kept string
	if p.Defined() {
		kept = p.Capture.Footprint()
	}
	strays, err := sqlc.New(p.DB).Footprints(ctx, p.State.ID, kept, age)
	if err == nil && len(strays) > 0 {
		err = p.Locked(ctx, func(tx pgx.Tx, now sqlc.Pipeline) error {
			if now.Definition != p.State.Definition {
				return nil
			}
			return p.removeFootprints(ctx, sqlc.New(tx), strays)
		})
	}
	if err != nil {
		p.Log.Warn("a capture that is no longer used is still in the source", "error", err)
	}
}

func (p *Pipeline) removeFootprints(ctx context.Context, q *sqlc.Queries, names []string) error {
	for _, name := range names {
		for _, k := range kinds {
			if k.remove == nil || !strings.HasPrefix(name, k.prefix) {
				continue
			}
			if err := k.remove(ctx, p.env(), name); err != nil {
				return err
			}
		}
		if err := q.ForgetFootprint(ctx, p.State.ID, name); err != nil {
			return err
		}
	}
	return nil
}
