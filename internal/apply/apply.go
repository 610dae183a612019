// Package apply is the one way into a target: the transaction that turns a
// stage into a batch.
//
// It takes the pipeline's lock and claims the stage. Then the steps in steps.go
// work in turn on georefresh_delta, the relation of each key's old and new row.
package apply

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/gate"
	"github.com/georefresh/georefresh/internal/target"
	"github.com/georefresh/georefresh/sqlc"
)

// Job is the applying of one stage.
type Job struct {
	DB       *pgxpool.Pool
	Config   *config.Pipeline
	Target   *target.Table
	Pipeline sqlc.Pipeline // as it was when Config and Target were loaded
	// Definition is the hash of the settings in Config.
	Definition string
	// Key names the stage, and will name the batch.
	Key string
	// RunID names the run that the batch counts for.
	RunID string
	// Rereads is set where the capture also hands over rows that have not changed.
	Rereads bool
	// Survey, if set, shows the gates the rest of a backlog that has been held.
	Survey func(context.Context, sqlc.Backlog) *gate.Review
	// Direct, if set, fills the batch in place of Transform.
	Direct Direct
}

// Outcomes other than a commit. Nothing has been written, and nothing is lost:
// the change is either applied already, or still pending.
var (
	ErrLost   = errors.New("another attempt came first, or the stage is out of date")
	ErrPaused = errors.New("the pipeline is paused")
)

// errRepeat says that this very stage has been applied before.
var errRepeat = errors.New("repeated")

// Key returns a batch's key. The stage's number comes from the database, so the
// key is unique even where people reuse a workflow ID.
func Key(workflowID string, stage int64) string { return fmt.Sprintf("%s/%d", workflowID, stage) }

// StageOf returns the number of the stage that a batch key names.
func StageOf(key string) (int64, error) {
	stage, err := strconv.ParseInt(key[strings.LastIndex(key, "/")+1:], 10, 64)
	if err != nil {
		return 0, fmt.Errorf("the batch key %q has no stage number: %w", key, err)
	}
	return stage, nil
}

// batch is what the steps share.
type batch struct {
	Job
	tx    pgx.Tx
	q     *sqlc.Queries
	began time.Time

	stage   sqlc.Stage
	change  sqlc.Change
	backlog sqlc.Backlog
	// firstLoad is set for a range of a first load, which shares the lock with the other ranges.
	firstLoad bool
	loaded    Loaded
	// trial is set where the target's stand-in is written.
	trial  bool
	review *gate.Review
	// waitsInQueue is set in a held batch if keys have been put off, or would have been.
	waitsInQueue bool
	// thinning and unsnapped are what backpressure does to the batch.
	thinning  thinning
	unsnapped int64

	// number is 0 until the batch is recorded, and stays so if it has nothing to record.
	number int64
}

// Run applies the stage. It returns the batch's record, whose number is 0 if the
// stage held nothing that counts. A repeated Run returns the first one's record.
func (j Job) Run(ctx context.Context) (sqlc.Batch, error) {
	stage, err := StageOf(j.Key)
	if err != nil {
		return sqlc.Batch{}, err
	}
	b := &batch{Job: j, firstLoad: j.Pipeline.Baseline == sqlc.BaselineLoading, review: gate.NewReview(j.Config.Gates)}
	err = j.commit(ctx, func(tx pgx.Tx) error {
		b.tx, b.q = tx, sqlc.New(tx)
		if err := b.claim(ctx, stage); err != nil {
			return err
		}
		for _, step := range steps {
			if err := step(ctx, b); err != nil {
				return err
			}
		}
		return nil
	})

	q := sqlc.New(j.DB)
	held, isHeld := errors.AsType[*HeldError](err)
	switch {
	case isHeld:
		return sqlc.Batch{}, b.placeHold(ctx, held)
	case errors.Is(err, ErrLost), errors.Is(err, ErrPaused), errors.Is(err, ErrDeclined):
		if voidErr := q.VoidStage(ctx, stage); voidErr != nil {
			return sqlc.Batch{}, voidErr
		}
		return sqlc.Batch{}, err
	case err != nil && !errors.Is(err, errRepeat):
		return sqlc.Batch{}, err
	}
	record, err := q.BatchByKey(ctx, j.Pipeline.ID, j.Key)
	if errors.Is(err, pgx.ErrNoRows) {
		return sqlc.Batch{}, nil
	}
	return record, err
}

// claim decides whether this attempt is the one that commits.
func (b *batch) claim(ctx context.Context, stage int64) error {
	lock := b.q.LockPipeline
	if b.firstLoad && len(b.Config.Gates) == 0 { // a gate must see the ranges that came before
		lock = b.q.SharePipeline
	}
	err := lock(ctx, b.Pipeline.ID)
	if err != nil {
		return err
	}
	if b.began, err = b.q.Clock(ctx); err != nil {
		return err
	}
	// Of all the stages made of one change, only the one that deletes it goes on.
	if b.stage, err = b.q.StageByNumber(ctx, stage); err == nil {
		b.change, err = b.q.TakeChange(ctx, b.stage.ChangeID)
	}
	if errors.Is(err, pgx.ErrNoRows) {
		return b.repeatOrLost(ctx)
	} else if err != nil {
		return err
	}
	if b.backlog, err = b.q.BacklogByID(ctx, b.change.BacklogID); err != nil {
		return err
	}
	b.followEarlierStage()

	now, err := b.q.PipelineByID(ctx, b.Pipeline.ID)
	switch {
	case err != nil:
		return err
	case b.rollingBack() && !now.Paused:
		return ErrLost
	case now.Paused && !b.rollingBack():
		return ErrPaused
	case now.Generation != b.backlog.Generation, now.Generation != b.Pipeline.Generation, b.stage.Definition != b.Definition,
		now.Baseline != b.Pipeline.Baseline,
		b.change.FromVersion != nil && *b.change.FromVersion != now.CheckpointVersion:
		return ErrLost
	}
	b.Pipeline = now
	if claimed, err := b.q.ClaimStage(ctx, stage); err != nil || claimed == 1 {
		return err
	}
	return ErrLost
}

func (b *batch) repeatOrLost(ctx context.Context) error {
	_, err := b.q.BatchByKey(ctx, b.Pipeline.ID, b.Key)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return ErrLost
	case err != nil:
		return err
	}
	return errRepeat
}
