package pipeline

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/sqlc"
)

// Foresee returns the pipeline as Prepare would leave it for a refresh, and changes
// nothing. Where Prepare would define it anew, that is a draft with a baseline due.
func (r *Runtime) Foresee(ctx context.Context, name string) (*Pipeline, error) {
	file := r.Config()
	settings, err := file.Pipeline(name)
	if err != nil {
		return nil, err
	}
	old, err := r.Find(ctx, name)
	if errors.Is(err, ErrNoState) {
		old = &Pipeline{}
	} else if err != nil {
		return nil, err
	}
	edited, err := old.isEditedBy(ctx, settings, file.Modified, Preparation{Definition: settings.Definition().Hash()})
	if err != nil {
		return nil, err
	}
	if !edited {
		if exists, err := old.Target.Exists(ctx, r.DB); err != nil {
			return nil, err
		} else if exists {
			return old.foreseeGrowth(ctx)
		}
		settings = old.Config
	}

	p, err := r.draftAnywhere(ctx, settings, old)
	if err != nil {
		return nil, err
	}
	p.State.Baseline, p.State.OpenBacklog = sqlc.BaselineDue, nil
	p.State.BaselineReason, err = p.differsFrom(ctx, old)
	return p, err
}

// foreseeGrowth returns the pipeline as [Pipeline.Grow] would leave it.
func (p *Pipeline) foreseeGrowth(ctx context.Context) (*Pipeline, error) {
	growth, err := p.Growth(ctx)
	if err != nil {
		return nil, err
	}
	grown, err := p.grown(ctx, growth)
	switch {
	case err != nil:
		return nil, err
	case grown != nil:
		p = grown
		p.State.Baseline, p.State.OpenBacklog, p.State.BaselineReason = sqlc.BaselineDue, nil, growth.Reason()
	}
	if question := growth.Question(p.Config.Name); question != "" {
		p.Notes = append(p.Notes, question)
	}
	return p, p.CheckProperties()
}

// draftAnywhere is Draft, also where the target's database has yet to get PostGIS.
// The layout is then that of a new table beside the source.
func (r *Runtime) draftAnywhere(ctx context.Context, settings *config.Pipeline, old *Pipeline) (*Pipeline, error) {
	if installed, err := HasPostGIS(ctx, r.DB); err != nil {
		return nil, err
	} else if installed {
		return r.Draft(ctx, settings, old)
	}
	db, err := r.SourceDB(settings.Source.Database)
	if err != nil {
		return nil, err
	}
	beside := &Runtime{DB: db, Log: r.Log, sources: map[string]*pgxpool.Pool{settings.Source.Database: db}}
	elsewhere := *settings
	elsewhere.Target.Table.Schema = "pg_catalog" // open to every role, and holds no user's table
	return beside.Draft(ctx, &elsewhere, old)
}
