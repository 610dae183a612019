package preview

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/apply"
	"github.com/georefresh/georefresh/internal/backlog"
	"github.com/georefresh/georefresh/internal/gate"
	"github.com/georefresh/georefresh/internal/invalidate"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/tile"
	"github.com/georefresh/georefresh/internal/transform"
	"github.com/georefresh/georefresh/sqlc"
)

// walk adds up the batches of one preview.
type walk struct {
	*pipeline.Pipeline
	peek     *backlog.Peek
	result   *Result
	dirty    *tile.Set
	keys     *keySet
	read     int64
	progress func(int64)
	review   *gate.Review
	// surveying is set where only the review is wanted.
	surveying bool
}

func newWalk(p *pipeline.Pipeline, progress func(int64)) *walk {
	w := &walk{Pipeline: p, result: newResult(p), dirty: tile.NewSet(p.Config.Tiles.Grid()), keys: newKeySet(maxKeys), progress: progress}
	w.review = gate.NewReview(p.Config.Gates)
	w.peek = &backlog.Peek{Pipeline: p, Try: w.try, Read: w.keys.has}
	return w
}

// errUndo rolls back a transaction that has gone well.
var errUndo = errors.New("undo")

// judge returns what one change would do to the target and to the map.
func (w *walk) judge(ctx context.Context, in *sqlc.Backlog, change backlog.Change) (v apply.Verdict, dirty *tile.Set, err error) {
	stage := transform.Job{Config: w.Config, Reader: w.Source, Target: w.Target, Selected: change.Selected, Slow: change.Slow, NoDeletes: change.Queued}
	trial := apply.Trial{
		Job:     apply.Job{Config: w.Config, Target: w.Target, Pipeline: w.State, Key: apply.Key("dry-run", 0), Rereads: w.Capture.Rereads()},
		Backlog: in, Review: w.review, Written: w.keys.written,
	}
	dirty = tile.NewSet(w.dirty.Grid())
	err = pg.Write(ctx, w.DB, func(tx pgx.Tx) (err error) {
		if err := stage.Try(ctx, tx); err != nil {
			return err
		}
		if v, err = trial.Run(ctx, tx); err != nil || w.surveying {
			return cmp.Or(err, errUndo)
		}
		shapes, args := trial.Shapes()
		if err := invalidate.Mark(ctx, w.Layer(), tx, dirty, shapes, args...); err != nil {
			return err
		}
		return errUndo
	})
	if errors.Is(err, errUndo) {
		err = nil
	}
	return v, dirty, err
}

// try counts one change, and returns the keys that it leaves to the slow path.
func (w *walk) try(ctx context.Context, in *sqlc.Backlog, change backlog.Change) (slow []string, err error) {
	verdict, dirty, err := w.judge(ctx, in, change)
	if err != nil {
		return nil, err
	}
	w.result.add(verdict, dirty.Count())
	w.dirty.Union(dirty)
	w.State.ActiveRows += verdict.Growth // the next backlog's deletes are held against that

	for _, row := range verdict.Rows {
		met := w.keys.has(row.Key)
		if row.Op == "slow" && (change.Slow || !met) {
			slow = append(slow, row.Key)
		}
		if change.Slow || !met {
			w.result.Sample.add(w.Layout.Key, row)
		}
		if !met {
			w.keys.add(row.Key, row.Op == "insert" || row.Op == "update" || row.Op == "delete")
		}
	}
	if !change.Slow {
		w.read += int64(len(verdict.Rows))
	}
	w.progress(w.read)
	return slow, nil
}

func (w *walk) finish() *Result {
	w.result.Tiles, w.result.HeldBy = tilesOf(w.dirty), w.review.Found.Holds()
	for _, warning := range w.review.Found.Warnings() {
		w.result.Warnings = append(w.result.Warnings, warning.String())
	}
	if w.keys.overflowed && w.result.Baseline == nil { // a baseline reads no key twice
		w.result.Warnings = append(w.result.Warnings,
			fmt.Sprintf("beyond the first %d keys, one that was written several times may be counted as often", maxKeys))
	}
	return w.result
}
