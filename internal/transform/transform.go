// Package transform turns source rows into a stage: reprojected, validated,
// repaired and typed for the target, or marked as dead letters.
//
// The rows pass through the worker as a stream, into a temporary table in the
// target's database. All the geometry work is then one statement in PostGIS.
// Where the source is in that database too, rows that are plainly good stay inside it.
package transform

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/target"
	"github.com/georefresh/georefresh/sqlc"
)

// Job is the making of one stage.
type Job struct {
	DB       *pgxpool.Pool
	Config   *config.Pipeline
	Reader   source.Reader
	Target   *target.Table
	Stage    sqlc.OpenStageParams
	Selected source.Selection
	// Slow selects the slow path: one shape at a time, each with a time limit.
	// The fast path leaves large shapes, and those to be snapped, to it.
	Slow bool
	// NoDeletes leaves out the keys that have no row.
	NoDeletes bool
	// Unsnapped stages the shapes that are left to be snapped, so that Apply can write them meanwhile.
	Unsnapped bool
}

// errVoid says that the stage was given up while it was being made.
var errVoid = errors.New("the stage is no longer wanted")

// Run makes a stage, and returns its number. Each call makes its own, and no
// stage changes once it is made.
func (j Job) Run(ctx context.Context) (number int64, err error) {
	if local := source.AsLocal(j.Reader); local != nil && !j.Slow && !j.keepsDigests() {
		number, err = j.runLocally(ctx, local)
	} else {
		number, err = j.runStreamed(ctx)
	}
	if errors.Is(err, errVoid) { // Apply will find that out too
		return number, nil
	}
	if err != nil && number != 0 {
		// Until then, an open stage keeps the rows of later ones. If this fails too, retention does it.
		_ = sqlc.New(j.DB).VoidStage(ctx, number)
	}
	return number, err
}

func (j Job) runStreamed(ctx context.Context) (number int64, err error) {
	order := func(snapshot func() error) (err error) {
		number, err = j.open(ctx, snapshot)
		return err
	}
	err = pg.Write(ctx, j.DB, func(tx pgx.Tx) error {
		rows, err := j.land(ctx, tx, 0, func(each func(source.Row) error) error { return j.Reader.Read(ctx, j.Selected, order, each) })
		if err != nil {
			return err
		}
		if err := j.stage(ctx, tx, sqlc.StageRows, number, rows); err != nil {
			return err
		}
		if !j.keepsDigests() {
			rows.digests = nil
		}
		return seal(ctx, sqlc.New(tx), number, j.size(rows), rows.digests)
	})
	return number, err
}

func (j Job) keepsDigests() bool { return j.Config.Source.Capture == config.CaptureSnapshot }

// size is how many of the landed rows are staged.
func (j Job) size(rows landed) int32 {
	if j.NoDeletes {
		return int32(len(rows.good) + len(rows.bad))
	}
	return rows.count
}

func seal(ctx context.Context, q *sqlc.Queries, number int64, size int32, digests []int64) error {
	if sealed, err := q.SealStage(ctx, number, size, digests); err != nil || sealed == 1 {
		return err
	}
	return errVoid
}

// Try stages the rows in [sqlc.TrialRows], which lasts as long as tx. It takes no
// lock and no number, so Apply cannot commit them. It needs neither DB nor Stage.
func (j Job) Try(ctx context.Context, tx pgx.Tx) error {
	if err := pg.ExecAll(ctx, tx, sqlc.CreateTrialRows); err != nil {
		return err
	}
	rows, err := j.land(ctx, tx, 0, func(each func(source.Row) error) error {
		return j.Reader.Read(ctx, j.Selected, func(snapshot func() error) error { return snapshot() }, each)
	})
	if err != nil {
		return err
	}
	return j.stage(ctx, tx, sqlc.TrialRows, 0, rows)
}

// StageIn adds rows that the caller has read to a stage, within the caller's transaction.
func (j Job) StageIn(ctx context.Context, tx pgx.Tx, number int64, rows []source.Row) error {
	landed, err := j.land(ctx, tx, 0, func(each func(source.Row) error) error {
		for _, row := range rows {
			if err := each(row); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return j.stage(ctx, tx, sqlc.StageRows, number, landed)
}

// open numbers the stage and takes the source's snapshot under one lock. So a
// higher number always means a later read, which is how Apply knows which of
// two versions of a row is the newer.
func (j Job) open(ctx context.Context, snapshot func() error) (number int64, err error) {
	err = pg.Write(ctx, j.DB, func(tx pgx.Tx) error {
		q := sqlc.New(tx)
		if err := q.LockReads(ctx, j.Stage.PipelineID); err != nil {
			return err
		}
		if number, err = q.OpenStage(ctx, j.Stage); err != nil {
			return err
		}
		return snapshot()
	})
	return number, err
}

func (j Job) stage(ctx context.Context, tx pgx.Tx, into string, number int64, rows landed) error {
	sql, err := j.statements(into)
	if err != nil {
		return err
	}
	var refusals []pg.Refusal
	if j.Slow {
		refusals, err = j.slowly(ctx, tx, sql, number, rows.good)
	} else {
		refusals, err = pg.Isolate(ctx, tx, rows.good, sql.stage, number)
	}
	if err != nil {
		return fmt.Errorf("transforming the rows of %s: %w", j.Target.Layout.Source, err)
	}
	for _, r := range refusals {
		rows.refuse(r.Row, r.Reason())
	}
	if _, err := tx.Exec(ctx, sql.rest, number, rows.bad, rows.reasons, j.NoDeletes); err != nil {
		return err
	}
	_, err = tx.Exec(ctx, sql.payloads, number)
	return err
}

// slowly stages one row at a time. Once the time limit has passed in all, the
// rest go back to the queue, so the step ends within twice that limit.
func (j Job) slowly(ctx context.Context, tx pgx.Tx, sql statements, number int64, rows []int32) (refusals []pg.Refusal, err error) {
	limit, began := j.Config.Transform.Slow.Timeout, time.Now()
	for i, row := range rows {
		if i > 0 && time.Since(began) > limit {
			_, err := tx.Exec(ctx, sql.requeue, rows[i:], number)
			return refusals, err
		}
		err := pg.TryWithin(ctx, tx, limit, sql.stage, []int32{row}, number)
		switch {
		case fault.Code(err) == pgerrcode.QueryCanceled && ctx.Err() == nil:
			err = fmt.Errorf("checking and repairing the geometry took longer than transform.slow.timeout (%s)", limit)
			refusals = append(refusals, pg.Refusal{Row: row, Err: err})
		case fault.OfRow(err):
			refusals = append(refusals, pg.Refusal{Row: row, Err: err})
		case err != nil:
			return nil, err
		}
	}
	return refusals, nil
}
