package demo

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/status"
	"github.com/georefresh/georefresh/starter"
	"github.com/georefresh/georefresh/workflows"
)

// layer is a pipeline, and what happens to its source in each round. Round 0 is the first load.
type layer struct {
	pipeline string
	change   func(ctx context.Context, db pg.DB, round int) (what string, err error)

	// What the listener has yet to hear of, and has heard.
	unreported string
	reported   int64
	failedAt   time.Time
}

// player changes the layers' sources, and reports what the pipelines make of it.
type player struct {
	db       *pgxpool.Pool
	runtime  *pipeline.Runtime
	listener Listener
	layers   []*layer
}

func newPlayer(db *pgxpool.Pool, r *pipeline.Runtime, l Listener) *player {
	layers := []*layer{{pipeline: "counties", change: counties}, {pipeline: "quakes", change: new(quakes).change}}
	return &player{db: db, runtime: r, listener: l, layers: layers}
}

// begin makes the first loads, and returns once every source is followed.
func (p *player) begin(ctx context.Context, start *starter.Starter) error {
	schedules := map[string]starter.Schedule{}
	for _, y := range p.layers {
		what, err := p.change(ctx, y, 0)
		if err != nil {
			return err
		}
		r, err := start.Refresh(ctx, workflows.RefreshInput{Pipeline: y.pipeline}, starter.Options{})
		if err != nil {
			return err
		}
		y.reported = r.LastBatch
		p.listener.Applied(Batch{Pipeline: y.pipeline, Change: what, First: true, Batch: status.Batch{
			AppliedAt: time.Now(), Inserted: r.Inserted, Repaired: r.Repaired, RowsFailed: r.RowsFailed, DurationMS: r.ProcessingDurationMS,
		}})
		schedules[y.pipeline] = p.runtime.Config().Pipelines[y.pipeline].Schedule
	}
	if _, err := start.ApplySchedules(ctx, schedules); err != nil {
		return err
	}
	return p.reportUntil(ctx, func(s status.Pipeline) bool { return s.Following || s.State != status.OK })
}

// play changes the layers in turn. Each change waits for the one before, so that it has a batch of its own.
func (p *player) play(ctx context.Context, o Options) error {
	end := time.Now().Add(o.Duration)
	for turn := 0; ; turn++ {
		next := time.Now().Add(o.Interval)
		over := o.Duration > 0 && next.After(end)
		if over {
			next = end
		}
		err := p.reportUntil(ctx, func(s status.Pipeline) bool {
			busy := s.State == status.OK && s.Following && (s.PurgesPending > 0 || s.Lag != nil && s.Lag.Changes > 0)
			return !busy && !time.Now().Before(next)
		})
		if err != nil || over {
			return err
		}
		y := p.layers[turn%len(p.layers)]
		if y.unreported, err = p.change(ctx, y, 1+turn/len(p.layers)); err != nil {
			return err
		}
	}
}

func (p *player) change(ctx context.Context, y *layer, round int) (what string, err error) {
	err = pg.Write(ctx, p.db, func(tx pgx.Tx) (err error) {
		what, err = y.change(ctx, tx, round)
		return err
	})
	if err != nil {
		return "", fmt.Errorf("changing the %s: %w", y.pipeline, err)
	}
	return what, nil
}

// describe runs a statement that says what it did. It may find nothing to do, if the user has deleted rows.
func describe(ctx context.Context, db pg.DB, sql string, args ...any) (string, error) {
	said, err := pg.Values[string](ctx, db, sql, args...)
	return strings.Join(said, "; "), err
}
