package pipeline

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
)

// Run names the workflow run that a step works for.
type Run struct {
	WorkflowID string
	// ID is the same for all the workflows that make up one run.
	ID string
}

// Preparation says how far Prepare may go.
type Preparation struct {
	Run Run
	// UID is set by a run that has prepared the pipeline before, and must not bring it back if it was removed.
	UID string
	// Mend also sets up again what is broken or has changed in the source and the
	// target. A refresh only reports that, and a backfill is the word to mend it.
	Mend bool
	// Definition is the hash of the definition that the caller's file has, if it has one.
	// With Mend, that is adopted even if it was replaced before.
	Definition string
}

// errRaced says that another worker changed the pipeline first.
var errRaced = errors.New("another worker has changed the pipeline")

// Prepare makes a pipeline ready to run: the state schema, the definition, the
// capture and the target. Where any of them is new, a baseline falls due.
func (r *Runtime) Prepare(ctx context.Context, name string, how Preparation) (*Pipeline, error) {
	p, err := r.prepare(ctx, name, how)
	if p != nil {
		p.run = how.Run.ID
		p.noteKeeping()
	}
	return p, err
}

func (r *Runtime) prepare(ctx context.Context, name string, how Preparation) (*Pipeline, error) {
	for {
		file := r.Config()
		settings, err := r.settings(file, name)
		if err != nil {
			return nil, err
		}
		p, err := r.loadOrCreate(ctx, settings, how.UID)
		if err != nil {
			return nil, err
		}
		state := p.State
		if err := p.RegisterCaches(ctx); err != nil || state.Paused {
			return p, err
		}

		edited, err := p.isEditedBy(ctx, settings, file.Modified, how)
		if err != nil {
			return nil, err
		}
		if !edited {
			if exists, err := p.Target.Exists(ctx, r.DB); err != nil || exists && !how.Mend {
				return p, err
			}
			if settings = p.Config; how.Mend {
				if err := p.mendFirst(ctx); err != nil {
					return nil, err
				}
			}
		}
		if err := r.define(ctx, p, settings, file.Modified, how.Run); errors.Is(err, errRaced) {
			continue
		} else if err != nil {
			return nil, err
		}
		defined, err := r.Load(ctx, name, state.UID)
		if err != nil {
			return nil, err
		}
		if mender, has := defined.Capture.(source.Mender); has && how.Mend {
			if err = mender.Mend(ctx); err == nil {
				defined, err = defined.followMend(ctx, how.Run)
			}
		}
		if err == nil && p.Defined() {
			defined.Notes, err = defined.leftBehind(ctx)
			defined.Notes = append(defined.lostColumns(p), defined.Notes...)
		}
		if err == nil {
			defined.Notes = append(defined.Notes, p.Notes...)
		}
		return defined, err
	}
}

// mendFirst lets the source catch up before it is described, since a column that it had lost may be back.
func (p *Pipeline) mendFirst(ctx context.Context) error {
	mender, has := p.Capture.(source.Mender)
	if !has {
		return nil
	}
	failure := mender.Mend(ctx)
	if failure == nil {
		return nil
	}
	if growth, err := p.Growth(ctx); err != nil || growth.Drift == nil {
		return failure
	}
	return nil // going on without the column is what the backfill is for
}

// followMend defines the pipeline again if mending has changed the source's columns.
func (p *Pipeline) followMend(ctx context.Context, run Run) (*Pipeline, error) {
	growth, err := p.Growth(ctx)
	if err != nil || growth.Drift == nil && growth.Reason() == "" {
		return p, err
	}
	if err := p.runtime.define(ctx, p, p.Config, time.Time{}, run); err != nil {
		return nil, err
	}
	return p.Reload(ctx)
}

// Reload returns the pipeline as it is now. It changes nothing.
func (p *Pipeline) Reload(ctx context.Context) (*Pipeline, error) {
	return p.runtime.loadPrepared(ctx, p.Config.Name, p.State.UID)
}

func (r *Runtime) loadOrCreate(ctx context.Context, settings *config.Pipeline, uid string) (*Pipeline, error) {
	if uid != "" {
		return r.Load(ctx, settings.Name, uid)
	}
	state, err := r.create(ctx, settings.Name)
	if err != nil {
		return nil, err
	}
	p, err := r.load(ctx, settings, state)
	if err != nil {
		return nil, err
	}
	return p, p.adoptKeeping(ctx)
}

// lostColumns tells of the columns that the source has taken away since old, as no edit says so.
func (p *Pipeline) lostColumns(old *Pipeline) (notes []string) {
	for _, f := range old.Layout.Fields {
		if _, kept := p.Layout.Field(f.Name); !kept && p.Hash == old.Hash && !old.Layout.Provisional && len(p.Layout.Fields) < len(old.Layout.Fields) {
			notes = append(notes, fmt.Sprintf("the column %q has left the source, and is no longer copied", f.From))
		}
	}
	return notes
}

// create returns a pipeline's state, and makes it and its schema if need be.
func (r *Runtime) create(ctx context.Context, name string) (sqlc.Pipeline, error) {
	if err := r.Migrate(ctx); err != nil {
		return sqlc.Pipeline{}, err
	}
	q := sqlc.New(r.DB)
	if state, err := q.PipelineByName(ctx, name); !errors.Is(err, pgx.ErrNoRows) {
		return state, err
	}
	if err := q.CreatePipeline(ctx, name); err != nil {
		return sqlc.Pipeline{}, err
	}
	return q.PipelineByName(ctx, name)
}

// isEditedBy reports whether a file's settings are an edit to adopt, and not an old copy.
func (p *Pipeline) isEditedBy(ctx context.Context, file *config.Pipeline, written time.Time, how Preparation) (bool, error) {
	hash := file.Definition().Hash()
	agreed := hash == how.Definition
	if hash == p.Hash || !p.Defined() || agreed && how.Mend {
		return hash != p.Hash, nil
	}
	age, err := sqlc.New(p.DB).AgeOfFile(ctx, hash, written, p.State.ID)
	if err != nil {
		return false, err
	}
	// A copy that is deployed anew has a new time, but then the caller may know better.
	if age.ReplacedSince || age.Older && !agreed || how.Definition == p.Hash {
		p.Log.Warn("this worker's configuration is older than the pipeline's definition, which stays; "+
			"update the file, or run `georefresh backfill` with it to go back to it", "file", hash, "definition", p.Hash)
		return false, nil
	}
	return true, nil
}

// Replaced reports whether the definition with that hash was replaced after a time.
func (p *Pipeline) Replaced(ctx context.Context, hash string, since time.Time) (bool, error) {
	age, err := sqlc.New(p.DB).AgeOfFile(ctx, hash, since, p.State.ID)
	return age.ReplacedSince, err
}
