package backlog

import (
	"context"
	"fmt"
	"time"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
)

// Backpressure begins when the lag reaches a limit. It ends only between backlogs, and
// once the lag is under half of each limit, so it does not come and go with every batch.

// heedAge sets backpressure off if the changes have waited too long. It asks the source only
// if the pipeline has not caught up within the limit, so one that keeps up pays next to nothing.
func heedAge(ctx context.Context, p *pipeline.Pipeline, backlog sqlc.Backlog) (err error) {
	if !mayPress(p) || lagLimit(p) == 0 {
		return nil
	}
	now := backlog.OpenedAt
	if backlog.ID != 0 {
		if now, err = sqlc.New(p.DB).Clock(ctx); err != nil {
			return err
		}
	}
	if p.State.CaughtUpAt != nil && now.Sub(*p.State.CaughtUpAt) < lagLimit(p) {
		return nil
	}
	lag, _ := measure(ctx, p, now)
	lag.Age = max(lag.Age, now.Sub(backlog.OpenedAt)) // not every source knows an age
	return heed(ctx, p, lag)
}

// heed sets backpressure off if a lag calls for it.
func heed(ctx context.Context, p *pipeline.Pipeline, lag source.Lag) error {
	if cause := excess(p, lag, 1); mayPress(p) && cause != "" {
		return setPressure(ctx, p, p.Config.Backpressure.Mode, cause)
	}
	return nil
}

// reconsider begins or ends backpressure between two backlogs.
func reconsider(ctx context.Context, p *pipeline.Pipeline) error {
	mode := p.Config.Backpressure.Mode
	if p.State.Pressure != "" && p.State.Pressure != mode { // the configuration has been edited
		if err := setPressure(ctx, p, "", ""); err != nil {
			return err
		}
	}
	if mode == config.Buffer {
		return nil
	}
	now, err := sqlc.New(p.DB).Clock(ctx)
	if err != nil {
		return err
	}
	lag, known := measure(ctx, p, now)
	if p.State.Pressure != "" && known && excess(p, lag, 2) == "" {
		return setPressure(ctx, p, "", "")
	}
	return heed(ctx, p, lag)
}

func mayPress(p *pipeline.Pipeline) bool {
	mode := p.Config.Backpressure.Mode
	return mode != config.Buffer && mode != p.State.Pressure
}

func lagLimit(p *pipeline.Pipeline) time.Duration { return p.Config.LagLimit(p.State.CaughtUpAt) }

// measure leaves a fault to the next Detect, which knows its causes and remedies.
func measure(ctx context.Context, p *pipeline.Pipeline, now time.Time) (lag source.Lag, known bool) {
	lag, err := p.Capture.Lag(ctx, p.State.Checkpoint, max(p.Config.Backpressure.Changes, int64(p.Config.Batch.Rows)))
	if err != nil {
		p.Log.Debug("the lag cannot be measured", "error", err)
		return source.Lag{}, false
	}
	// Whatever time a producer or a watermark's column gives it, no change has waited longer than this.
	if since := p.State.CaughtUpAt; since != nil {
		lag.Age = min(lag.Age, now.Sub(*since))
	}
	return lag, true
}

// excess says how a lag, if multiplied by a factor, reaches a limit. It returns "" if it reaches none.
func excess(p *pipeline.Pipeline, lag source.Lag, factor int64) string {
	if limit := p.Config.Backpressure.Changes; limit > 0 && lag.Changes*factor >= limit {
		return fmt.Sprintf("at least %d changes were pending", lag.Changes)
	}
	if limit := lagLimit(p); limit > 0 && lag.Age >= limit/time.Duration(factor) {
		return fmt.Sprintf("a change had waited for %s", lag.Age.Round(time.Millisecond))
	}
	return ""
}

// setPressure stores the mode in force for all workers. Only the one that changes it says so.
func setPressure(ctx context.Context, p *pipeline.Pipeline, mode, cause string) error {
	changed, err := sqlc.New(p.DB).SetPressure(ctx, mode, cause, p.State.ID)
	switch {
	case err != nil:
		return err
	case changed == 0:
	case mode == "":
		p.Log.Info("backpressure has ended", "mode", p.State.Pressure)
	default:
		p.Log.Warn("backpressure has begun", "mode", mode, "cause", cause)
	}
	p.State.Pressure = mode
	return nil
}

// queueIsDue reports whether any queued key is to be read now. Backpressure that has recovered ends first.
func queueIsDue(ctx context.Context, p *pipeline.Pipeline) (bool, error) {
	if p.State.Pressure != "" {
		if err := reconsider(ctx, p); err != nil {
			return false, err
		}
	}
	switch q := sqlc.New(p.DB); p.State.Pressure {
	case config.Degrade:
		return q.HasRevisits(ctx, p.State.ID)
	case config.Shed:
		return q.HasQueuedBesideEnds(ctx, p.State.ID)
	default:
		return q.HasQueued(ctx, p.State.ID)
	}
}

// fromQueueInTurn is fromQueue for a refresh, which gives way to the source's changes whenever those lag.
func fromQueueInTurn(ctx context.Context, p *pipeline.Pipeline) (Next, error) {
	if err := reconsider(ctx, p); err != nil {
		return Next{}, err
	}
	switch p.State.Pressure {
	case config.Degrade:
		return Next{CaughtUp: true}, nil
	case config.Shed:
		return takeQueued(ctx, p, sqlc.New(p.DB).QueuedBesideEnds)
	default:
		return fromQueue(ctx, p)
	}
}
