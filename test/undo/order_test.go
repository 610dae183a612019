package undo

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/apply"
	"github.com/georefresh/georefresh/internal/backlog"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/retention"
	"github.com/georefresh/georefresh/internal/rollback"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/transform"
	"github.com/georefresh/georefresh/sqlc"
)

// These tests take the steps themselves, to put other events between them.

func (f fixture) begin(p *pipeline.Pipeline, run string, to int64) int64 {
	f.T.Helper()
	plan, err := rollback.Begin(f.T.Context(), p, run, to)
	require.NoError(f.T, err)
	return plan
}

func (f fixture) stage(p *pipeline.Pipeline, plan int64) int64 {
	f.T.Helper()
	step, err := rollback.Next(f.T.Context(), p, plan)
	require.NoError(f.T, err)
	return step.Stage
}

func (f fixture) apply(p *pipeline.Pipeline, stage int64) error {
	_, err := apply.Job{DB: p.DB, Config: p.Config, Target: p.Target, Pipeline: p.State, Definition: p.Hash, Key: apply.Key("test", stage)}.Run(f.T.Context())
	return err
}

func TestARollbackIsInterrupted(t *testing.T) {
	f := open(t, tenRows, "batch: {rows: 5}")
	loaded := f.change("")
	first := f.change("UPDATE t SET name = 'first' WHERE id <= 2")
	f.change("UPDATE t SET name = 'second'")
	_, p := f.pipeline()

	// A repeated step, and a second run to the same batch, take up the same plan.
	plan := f.begin(p, "a", loaded.batch)
	require.Equal(t, []int64{plan, plan}, []int64{f.begin(p, "a", loaded.batch), f.begin(p, "b", loaded.batch)})
	stage, twin := f.stage(p, plan), f.stage(p, plan)
	require.NoError(t, f.apply(p, stage))
	require.NoError(t, f.apply(p, stage))
	require.ErrorIs(t, f.apply(p, twin), apply.ErrLost)

	// One to another batch takes its place.
	stage = f.stage(p, plan)
	other := f.begin(p, "c", first.batch)
	require.ErrorIs(t, f.apply(p, stage), apply.ErrLost)
	_, err := rollback.Next(t.Context(), p, plan)
	require.ErrorContains(t, err, fmt.Sprintf("has given way to another, to batch %d", first.batch))

	// A resume ends that, even if a pause follows.
	stage = f.stage(p, other)
	f.resume()
	f.Exec("UPDATE georefresh.pipeline SET paused = true")
	require.ErrorIs(t, f.apply(p, stage), apply.ErrLost)
	_, err = rollback.Next(t.Context(), p, other)
	require.ErrorContains(t, err, "stopped unfinished")

	// A run dies halfway. Its versions outlast the retention, and another run finishes it.
	require.NoError(t, f.apply(p, f.stage(p, f.begin(p, "d", first.batch))))
	f.Exec("UPDATE georefresh.batch SET applied_at = now() - interval '1 year'")
	require.NoError(t, retention.Prune(t.Context(), p))
	f.backTo(first)

	// That run's own pruning has taken them, and then the last batch's too.
	require.Contains(t, f.refused(first.batch), "kept only for the retention")
	f.Exec("UPDATE georefresh.batch SET applied_at = now() - interval '1 year'")
	require.NoError(t, retention.Prune(t.Context(), p))
	last := f.state().batch
	require.Contains(t, f.refused(last-1), fmt.Sprintf("the earliest that it can go back to is batch %d", last))
	f.resume()
	f.Refresh("p")
	f.requireConverged()
}

func TestAReadFromBeforeTheRollback(t *testing.T) {
	f := open(t, tenRows, "")
	loaded := f.change("")
	f.change("UPDATE t SET name = 'bad' WHERE id = 1")
	_, p := f.pipeline()
	plan, err := backlog.Backfill(t.Context(), p, pipeline.Run{}, source.Filter{})
	require.NoError(t, err)
	id := f.Int("SELECT id FROM georefresh.change")
	change, err := backlog.LoadChange(t.Context(), p, id)
	require.NoError(t, err)
	old, err := transform.Job{
		DB: p.DB, Config: p.Config, Reader: p.Source, Target: p.Target, Selected: change.Selected,
		Stage: sqlc.OpenStageParams{PipelineID: p.State.ID, BacklogID: plan.Backlog, ChangeID: id, Definition: p.Hash},
	}.Run(t.Context())
	require.NoError(t, err)

	f.backTo(loaded)
	f.resume()
	require.NoError(t, f.apply(p, old))
	f.requireAt(loaded)
	require.Equal(t, []string{"{1}"}, f.Texts("SELECT key FROM georefresh.queue WHERE revisit"))
}

func TestAFollowingRunStandsBy(t *testing.T) {
	f := open(t, tenRows, "")
	loaded := f.change("")
	f.Follow("p")
	arrived := func() bool { return f.Int("SELECT count(*) FROM live.t_active") == 9 }
	f.Exec("DELETE FROM t WHERE id = 1")
	f.Eventually("the delete has arrived", arrived)
	f.backTo(loaded)
	f.Exec("UPDATE t SET name = 'meanwhile' WHERE id = 2")
	f.resume()
	f.Eventually("it has caught up", func() bool { return arrived() && f.Text("SELECT name FROM live.t WHERE id = 2") == "meanwhile" })
}
