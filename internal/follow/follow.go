// Package follow takes each change through the steps of a refresh as soon as it
// is committed in the source.
package follow

import (
	"context"
	"time"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
)

const (
	// pace is the least time from one round's start to the next. Changes that come
	// faster share a batch, since each batch has a fixed cost.
	pace = 50 * time.Millisecond
	// A capture that cries wolf, as a watermark does while an old transaction is
	// open, slows the rounds down to this.
	slowestPace = time.Second
	// lookEvery is the longest wait for the source. A round also finds what no
	// wait can, such as a TRUNCATE, or a trigger that is gone.
	lookEvery = 5 * time.Second
	// standByFor is the time between looks at a pipeline that is paused, or has another follower.
	standByFor = time.Second
	// claimTerm is how long a follower that has died keeps others waiting.
	claimTerm = 4 * lookEvery
)

// Outcome is what came of one attempt at the next change.
type Outcome struct {
	// Applied is set if it made a batch.
	Applied bool
	// CaughtUp is set if no change is left from before the round began.
	CaughtUp bool
	// Stop is set if the pipeline needs something other than following.
	Stop bool
}

// Follower follows one pipeline.
type Follower struct {
	// Name tells it from other followers. Those would be harmless, but double the work.
	Name string
	Load func(context.Context) (*pipeline.Pipeline, error)
	// Take takes the next change that was committed before a time, if there is one.
	Take func(ctx context.Context, p *pipeline.Pipeline, until time.Time) (Outcome, error)

	claimed time.Time
	until   time.Time // of the round under way, by the state's clock
}

// Run follows until term ends, and then returns nil. The change under way is
// cut off only if ctx ends.
func (f *Follower) Run(ctx, term context.Context) error {
	var quiet bool // the last round made no batch
	var began time.Time
	for rest := pace; term.Err() == nil; {
		p, err := f.Load(ctx)
		if err != nil {
			return err
		}
		switch leads, err := f.claim(ctx, p); {
		case err != nil:
			return err
		case !leads || p.State.Paused:
			f.until = time.Time{}
			sleep(term, standByFor)
			continue
		case quiet:
			if quiet = false; !await(term, p) {
				rest = pace
			}
			sleep(term, rest-time.Since(began))
			rest = min(2*rest, slowestPace)
			continue // the pipeline may have changed meanwhile
		}

		if wait := f.resting(ctx, p); wait > 0 {
			sleep(term, min(wait, standByFor))
			continue
		}

		began = time.Now()
		outcome, err := f.take(ctx, p)
		switch {
		case err != nil || outcome.Stop:
			return err
		case !outcome.CaughtUp:
		case outcome.Applied:
			rest = pace
			sleep(term, pace-time.Since(began))
		default:
			quiet = true
		}
	}
	return nil
}

// take goes on with the round under way, or begins one. A round keeps its goal,
// so that it comes to the slow path's queue however busy the source is.
func (f *Follower) take(ctx context.Context, p *pipeline.Pipeline) (outcome Outcome, err error) {
	if f.until.IsZero() {
		if f.until, err = sqlc.New(p.DB).Clock(ctx); err != nil {
			return outcome, err
		}
	}
	if outcome, err = f.Take(source.Following(ctx), p, f.until); outcome.CaughtUp {
		f.until = time.Time{}
	}
	return outcome, err
}

// resting returns how long the next round must wait for a capture whose looks are costly.
// A fault is left to that round.
func (f *Follower) resting(ctx context.Context, p *pipeline.Pipeline) (wait time.Duration) {
	if pacer, paced := p.Capture.(source.Pacer); paced && f.until.IsZero() && p.State.Baseline == sqlc.BaselineDone && p.State.OpenBacklog == nil {
		wait, _ = pacer.Rest(ctx)
	}
	return wait
}

// await waits for the source, and reports whether that took less than the longest wait.
// A fault is left to the next round, which knows its causes and remedies.
func await(term context.Context, p *pipeline.Pipeline) (alarm bool) {
	waiting, cancel := context.WithTimeout(term, lookEvery)
	defer cancel()
	_ = p.Capture.Await(waiting, p.State.Checkpoint)
	return waiting.Err() == nil
}

// claim reports whether this follower is the pipeline's.
func (f *Follower) claim(ctx context.Context, p *pipeline.Pipeline) (bool, error) {
	if time.Since(f.claimed) < lookEvery {
		return true, nil
	}
	won, err := sqlc.New(p.DB).ClaimFollower(ctx, f.Name, claimTerm, p.State.ID)
	if won == 1 {
		f.claimed = time.Now()
	}
	return won == 1, err
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
