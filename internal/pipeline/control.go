package pipeline

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/rewrite"
	"github.com/georefresh/georefresh/sqlc"
)

// SetPaused pauses or resumes a pipeline. Once it has returned from pausing, no
// batch commits: it waits for the one under way. Resuming ends a rollback where it has got to.
func (r *Runtime) SetPaused(ctx context.Context, name string, paused bool) error {
	settings, err := r.Config().Pipeline(name)
	if err != nil {
		return err
	}
	state, err := r.create(ctx, name)
	if err != nil || state.Paused == paused {
		return err
	}
	p := &Pipeline{DB: r.DB, State: state, Config: settings}
	return p.Locked(ctx, func(tx pgx.Tx, now sqlc.Pipeline) error {
		q := sqlc.New(tx)
		if !paused {
			if err := q.EndRollbacks(ctx, now.ID); err != nil {
				return err
			}
		}
		return q.SetPaused(ctx, now.ID, paused)
	})
}

// FindAny is Find, also for a pipeline that the configuration no longer has.
// Its source is then taken to be in the target's database, and known is false.
func (r *Runtime) FindAny(ctx context.Context, name string) (p *Pipeline, known bool, err error) {
	c := r.Config()
	settings, known := c.Pipelines[name]
	if !known {
		settings = &config.Pipeline{Name: name, Source: config.Source{Database: c.Database}}
	}
	state, err := r.state(ctx, name)
	if err != nil {
		return nil, known, err
	}
	p, err = r.load(ctx, settings, state)
	return p, known, err
}

// Remove takes away the pipeline's capture and state, and keeps its target.
// The state goes last, so that a Remove that fails can be run again.
func (p *Pipeline) Remove(ctx context.Context) error {
	return p.Locked(ctx, func(tx pgx.Tx, now sqlc.Pipeline) error {
		q := sqlc.New(tx)
		footprints, err := q.Footprints(ctx, now.ID, "", 0)
		if err != nil {
			return err
		}
		if err := p.removeFootprints(ctx, q, footprints); err != nil {
			return err
		}
		if err := q.ForgetDigests(ctx, now.ID); err != nil {
			return err
		}
		if err := p.Keeper(tx, now).Forget(ctx); err != nil {
			return err
		}
		if err := q.DeletePipeline(ctx, now.ID); err != nil {
			return err
		}
		return rewrite.Discard(ctx, tx, now.ID)
	})
}
