package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/apply"
	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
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
	// Mend also sets up again what is broken or has changed in the source and the
	// target. A refresh only reports that, and a backfill is the word to mend it.
	Mend bool
	// Definition is the hash of a definition to adopt even if it was replaced before.
	Definition string
}

// errRaced says that another worker changed the pipeline first.
var errRaced = errors.New("another worker has changed the pipeline")

// Prepare makes a pipeline ready to run: the state schema, the definition, the
// capture and the target. Where any of them is new, a baseline falls due.
func (r *Runtime) Prepare(ctx context.Context, name string, how Preparation) (*Pipeline, error) {
	for {
		file := r.Config()
		settings, err := r.settings(file, name)
		if err != nil {
			return nil, err
		}
		state, err := r.create(ctx, name)
		if err != nil {
			return nil, err
		}
		p, err := r.load(ctx, settings, state)
		if err != nil {
			return nil, err
		}
		if err := sqlc.New(r.DB).RegisterConsumers(ctx, p.Caches(), state.ID); err != nil || state.Paused {
			return p, err
		}

		edited, err := p.isEditedBy(ctx, settings, file.Modified, how.Definition)
		if err != nil {
			return nil, err
		}
		if !edited {
			if exists, err := p.Target.Exists(ctx, r.DB); err != nil || exists && !how.Mend {
				return p, err
			}
			settings = p.Config
		}
		if err := r.define(ctx, p, settings, how.Run); errors.Is(err, errRaced) {
			continue
		} else if err != nil {
			return nil, err
		}
		defined, err := r.Load(ctx, name, state.UID)
		if err == nil && p.Defined() {
			defined.Notes = defined.lostColumns(p)
		}
		return defined, err
	}
}

// lostColumns tells of the columns that the source has taken away since old, as no edit says so.
func (p *Pipeline) lostColumns(old *Pipeline) (notes []string) {
	for _, f := range old.Layout.Fields {
		if _, kept := p.Layout.Field(f.Name); !kept && p.Hash == old.Hash {
			notes = append(notes, fmt.Sprintf("the column %q has left the source, and is no longer copied; "+
				"if it was renamed, list the new name under transform.columns", f.From))
		}
	}
	return notes
}

// create returns a pipeline's state, and makes it and its schema if need be.
func (r *Runtime) create(ctx context.Context, name string) (sqlc.Pipeline, error) {
	if err := sqlc.Migrate(ctx, r.DB); err != nil {
		return sqlc.Pipeline{}, fmt.Errorf("preparing the schema georefresh: %w", err)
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

// isEditedBy reports whether a file's settings are an edit to adopt. They are
// not if an edit has replaced them since the file was written: then the file is
// an old copy.
func (p *Pipeline) isEditedBy(ctx context.Context, file *config.Pipeline, modified time.Time, insisted string) (bool, error) {
	hash := file.Definition().Hash()
	if hash == p.Hash || hash == insisted || !p.Defined() {
		return hash != p.Hash, nil
	}
	stale, err := p.Replaced(ctx, hash, modified)
	if stale {
		p.Log.Warn("this worker's configuration is older than the pipeline's definition, which stays; "+
			"update the file, or run `georefresh backfill` with it to go back to it", "file", hash, "definition", p.Hash)
	}
	return !stale, err
}

// Replaced reports whether the definition with that hash was replaced after a time.
func (p *Pipeline) Replaced(ctx context.Context, hash string, since time.Time) (bool, error) {
	return sqlc.New(p.DB).ReplacedSince(ctx, p.State.ID, hash, since)
}

// define sets up the source and the target for some settings, and makes a
// baseline due unless all was in order already.
func (r *Runtime) define(ctx context.Context, old *Pipeline, settings *config.Pipeline, run Run) error {
	if err := r.installPostGIS(ctx); err != nil {
		return err
	}
	p, err := r.Draft(ctx, settings, old)
	if err != nil {
		return err
	}
	if err := p.Capture.Install(ctx); err != nil {
		return err
	}
	reason, err := p.differsFrom(ctx, old)
	if err != nil || reason == "" {
		return err
	}
	checkpoint, err := p.Capture.Start(ctx)
	if err != nil {
		return err
	}
	err = old.Locked(ctx, func(tx pgx.Tx, now sqlc.Pipeline) error {
		if now.Generation != old.State.Generation {
			return errRaced
		}
		return p.adopt(ctx, tx, old, now, run, sqlc.RestartParams{ID: now.ID, Reason: reason, Definition: now.Definition + 1, Checkpoint: checkpoint})
	})
	if err != nil {
		return err
	}
	p.Log.Info("a baseline is due", "reason", reason)

	if old.Defined() && old.capturesOtherwiseThan(p) {
		if err := old.Capture.Remove(ctx); err != nil { // its reader lapses in time, so this need not stop the run
			p.Log.Warn("the earlier capture is still in the source", "error", err)
		}
	}
	return nil
}

// differsFrom says why p needs a baseline of its own, or "" if old's still holds.
func (p *Pipeline) differsFrom(ctx context.Context, old *Pipeline) (string, error) {
	switch {
	case !old.Defined():
		return "it has not run yet", nil
	case p.Hash != old.Hash:
		return "its definition was edited", nil
	case !sameJSON(p.Layout, old.Layout):
		return "the columns of its source or target have changed", nil
	}
	if setup, err := p.Target.Setup(ctx, p.DB, old.Target); err != nil || len(setup.Statements) > 0 {
		return "its target was missing or incomplete", err
	}
	err := p.Capture.Verify(ctx, old.State.Checkpoint)
	if gap, ok := errors.AsType[*source.GapError](err); ok {
		return gap.Cause, nil
	}
	return "", err
}

func sameJSON(a, b any) bool {
	first, errA := json.Marshal(a)
	second, errB := json.Marshal(b)
	return errA == nil && errB == nil && slices.Equal(first, second)
}

func (p *Pipeline) capturesOtherwiseThan(other *Pipeline) bool {
	return p.Config.Source.Capture != other.Config.Source.Capture || p.Layout.Source != other.Layout.Source ||
		!slices.Equal(p.Layout.SourceKey.Names(), other.Layout.SourceKey.Names())
}

// adopt alters the target and stores the definition, under the pipeline's lock.
func (p *Pipeline) adopt(ctx context.Context, tx pgx.Tx, old *Pipeline, now sqlc.Pipeline, run Run, restart sqlc.RestartParams) error {
	q := sqlc.New(tx)
	if err := pg.ExecAll(ctx, tx, sqlc.LockSchema, pg.BriefLocks); err != nil {
		return err
	}
	if others, err := q.OtherWriters(ctx, now.Name, p.Layout.Target.String()); err != nil {
		return err
	} else if len(others) > 0 {
		return fault.Permanentf(fmt.Sprintf("choose another target, or run `georefresh remove %s`", others[0]),
			"the pipeline %s writes %s already", others[0], p.Layout.Target)
	}
	setup, err := p.Target.Setup(ctx, tx, old.Target)
	if err != nil {
		return err
	}
	if err := pg.ExecAll(ctx, tx, setup.Statements...); err != nil {
		remedy := "`georefresh check --sql` prints the statements; clear what stands in their way, or have a DBA run them"
		if fault.OfRow(err) {
			remedy = "its present rows do not fit the definition; mend them, or undo the edit"
		}
		return fault.WithRemedy(fmt.Errorf("setting up the target %s: %w", p.Layout.Target, fault.WithDetail(err)), remedy)
	}
	if err := apply.EndFirstLoad(ctx, q, now, run.WorkflowID, run.ID); err != nil {
		return err
	}
	if setup.Reshapes {
		if err := apply.PurgeLayer(ctx, q, now, run.WorkflowID, run.ID); err != nil {
			return err
		}
	}
	if old.Defined() && !sameJSON(old.Layout.SourceKey, p.Layout.SourceKey) { // the baseline files them again, by the new key
		if err := q.DeleteLetters(ctx, now.ID); err != nil {
			return err
		}
	}

	definition := sqlc.AddDefinitionParams{PipelineID: now.ID, Number: restart.Definition, Hash: p.Hash, ReplacedAt: time.Now()}
	if definition.Settings, err = json.Marshal(p.Config.Definition()); err != nil {
		return err
	}
	if definition.Layout, err = json.Marshal(p.Layout); err != nil {
		return err
	}
	if err := q.AddDefinition(ctx, definition); err != nil {
		return err
	}
	return q.Restart(ctx, restart)
}

// Restart makes a new baseline due, because the capture has lost track. It does
// nothing if the checkpoint has moved since p was loaded.
func (p *Pipeline) Restart(ctx context.Context, reason string) error {
	checkpoint, err := p.Capture.Start(ctx)
	if err != nil {
		return err
	}
	return p.Locked(ctx, func(tx pgx.Tx, now sqlc.Pipeline) error {
		if now.CheckpointVersion != p.State.CheckpointVersion {
			return nil
		}
		p.Log.Warn("a baseline is due", "reason", reason)
		return sqlc.New(tx).Restart(ctx, sqlc.RestartParams{ID: now.ID, Reason: reason, Definition: now.Definition, Checkpoint: checkpoint})
	})
}
