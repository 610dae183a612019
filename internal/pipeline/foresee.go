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
			return old, old.ForeseeGrowth(ctx)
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

// ForeseeGrowth makes p, but not its state or its tables, what [Pipeline.Grow] would leave.
func (p *Pipeline) ForeseeGrowth(ctx context.Context) error {
	growth, err := p.Growth(ctx)
	if err != nil {
		return err
	}
	grown, err := p.grown(ctx, growth)
	if err != nil {
		return err
	}
	if grown != nil {
		// The source and the target share the layout, so a source stays in the rehearsal that it is in.
		*p.Layout, p.Earlier = *grown.Layout, grown.Earlier
		p.State.Baseline, p.State.OpenBacklog, p.State.BaselineReason = sqlc.BaselineDue, nil, growth.Reason()
	}
	if waiting := growth.Named(""); waiting != nil {
		p.Notes = []string{Question(p.Config.Name, waiting)}
	}
	return p.CheckProperties()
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
