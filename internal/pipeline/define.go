package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/apply"
	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
)

// define sets up the source and the target for some settings, and makes a
// baseline due unless all was in order already.
func (r *Runtime) define(ctx context.Context, old *Pipeline, settings *config.Pipeline, written time.Time, run Run) error {
	if err := r.installPostGIS(ctx); err != nil {
		return err
	}
	p, err := r.Draft(ctx, settings, old)
	if err != nil {
		return err
	}
	reason, err := p.differsFrom(ctx, old)
	if err != nil {
		return err
	}
	return p.replace(ctx, old, reason, written, run)
}

// replace puts a draft in old's place. With no reason, it does so only if the capture has lost track.
func (p *Pipeline) replace(ctx context.Context, old *Pipeline, reason string, written time.Time, run Run) error {
	if err := p.install(ctx); err != nil {
		return err
	}
	onlyGap := reason == ""
	if onlyGap {
		err := p.Capture.Verify(ctx, old.State.Checkpoint)
		gap, found := errors.AsType[*source.GapError](err)
		if !found {
			return err
		}
		reason = gap.Cause
	}
	checkpoint, err := p.Capture.Start(ctx)
	if err != nil {
		return err
	}
	err = old.Locked(ctx, func(tx pgx.Tx, now sqlc.Pipeline) error {
		// Where only the checkpoint was in doubt, a refresh that has moved it since has settled that.
		if now.Generation != old.State.Generation || onlyGap && now.CheckpointVersion != old.State.CheckpointVersion {
			return errRaced
		}
		return p.adopt(ctx, tx, now, written, run, sqlc.RestartParams{ID: now.ID, Reason: reason, Definition: now.Definition + 1, Checkpoint: checkpoint})
	})
	if err == nil {
		p.Log.Info("a baseline is due", "reason", reason)
		p.State.Definition++
		old.Notes = p.Notes
		p.RemoveStrays(ctx, 0)
	} else if fault.IsPermanent(err) {
		old.RemoveStrays(ctx, 0)
	}
	return err
}

// differsFrom says how p's definition or tables differ from old's, or "" if they do not.
func (p *Pipeline) differsFrom(ctx context.Context, old *Pipeline) (string, error) {
	switch {
	case !old.Defined():
		return "it has not run yet", nil
	case p.Hash != old.Hash:
		return "its definition was edited", nil
	case !sameJSON(p.Layout, old.Layout):
		return "the columns of its source or target have changed", nil
	}
	if setup, err := p.Target.Setup(ctx, p.DB, p.Earlier); err != nil || len(setup.Statements) > 0 {
		return "its target was missing or incomplete", err
	}
	if statements, err := p.History().Setup(ctx, p.DB, p.Earlier); err != nil || len(statements) > 0 {
		return "its history was missing or incomplete", err
	}
	return "", nil
}

func sameJSON(a, b any) bool {
	first, errA := json.Marshal(a)
	second, errB := json.Marshal(b)
	return errA == nil && errB == nil && slices.Equal(first, second)
}

// adopt alters the target and stores the definition, under the pipeline's lock.
func (p *Pipeline) adopt(ctx context.Context, tx pgx.Tx, now sqlc.Pipeline, written time.Time, run Run, restart sqlc.RestartParams) error {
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
	setup, err := p.Target.Setup(ctx, tx, p.Earlier)
	if err != nil {
		return err
	}
	if err := pg.ExecAll(ctx, tx, setup.Statements...); err != nil {
		remedy := "`georefresh check --sql` prints the statements; clear what stands in their way, or have a DBA run them"
		if fault.OfRow(err) {
			remedy = "its present rows do not fit the definition; mend them, or undo the edit"
		} else if p.Earlier != nil && fault.Code(err) == pgerrcode.InsufficientPrivilege {
			remedy = "have its owner run `" + strings.Join(setup.Statements, "; ") + "`, which `georefresh check --sql` prints too"
		}
		return fault.WithRemedy(fmt.Errorf("setting up the target %s: %w", p.Layout.Target, fault.WithDetail(err)), remedy)
	}
	if err := p.setUpHistory(ctx, tx); err != nil {
		return err
	}
	if err := apply.EndFirstLoad(ctx, q, now, run.WorkflowID, run.ID); err != nil {
		return err
	}
	if setup.Reshapes {
		if err := apply.PurgeLayer(ctx, q, now, run.WorkflowID, run.ID); err != nil {
			return err
		}
	}
	if err := p.refitRollups(ctx, tx, now, setup.Reshapes); err != nil {
		return err
	}
	sameKey := func(a, b pg.Column) bool { return a.Name == b.Name && a.KeyType() == b.KeyType() }
	if p.Earlier != nil && !slices.EqualFunc(p.Earlier.Layout.SourceKey, p.Layout.SourceKey, sameKey) { // the baseline files them again, by the new key
		if err := errors.Join(q.DeleteLetters(ctx, now.ID), q.DeleteArrivals(ctx, now.ID)); err != nil {
			return err
		}
	} else if p.Earlier != nil && p.Earlier.Partitioned() && (!p.Target.Partitioned() || p.Earlier.Settings.TimeColumn != p.Config.Target.TimeColumn) {
		if err := q.DeleteArrivals(ctx, now.ID); err != nil {
			return err
		}
	}

	if err := p.dropSpentDecisions(ctx, q); err != nil {
		return err
	}
	if err := q.ForgetDigests(ctx, now.ID); err != nil { // their keys may be another definition's, and the baseline leaves new ones
		return err
	}

	definition := sqlc.AddDefinitionParams{PipelineID: now.ID, Number: restart.Definition, Hash: p.Hash, WrittenAt: written, ReplacedAt: time.Now()}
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
