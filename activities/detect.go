package activities

import (
	"context"
	"time"

	"github.com/georefresh/georefresh/internal/backlog"
	"github.com/georefresh/georefresh/internal/pipeline"
)

// DetectInput is the input of Detect.
type DetectInput struct {
	Ref
	// Until is the time to catch up to. Without it, only queued keys are looked for.
	Until time.Time `json:"until,omitzero"`
}

// DetectResult is the result of Detect. With nothing set, it means to ask again.
type DetectResult struct {
	Change int64 `json:"change,omitempty"`
	Keys   int   `json:"keys,omitempty"`
	// Pending is the size of the backlog that this change begins, if it was counted.
	Pending int64 `json:"pending,omitempty"`

	CaughtUp bool `json:"caught_up,omitempty"`
	Paused   bool `json:"paused,omitempty"`
	// BaselineDue says why the whole source must be read first.
	BaselineDue string `json:"baseline_due,omitempty"`
	LastBatch   int64  `json:"last_batch"`
}

// Detect finds the next batch's worth of changed keys, and stores them as a change.
func (a *Activities) Detect(ctx context.Context, in DetectInput) (DetectResult, error) {
	return step(ctx, a, in.Ref, func(p *pipeline.Pipeline) (DetectResult, error) { return detect(ctx, p, in.Ref, in.Until, 0) })
}

func detect(ctx context.Context, p *pipeline.Pipeline, ref Ref, until time.Time, recentDeletes int64) (DetectResult, error) {
	if p.State.Paused {
		return DetectResult{Paused: true, LastBatch: p.State.LastBatch}, nil
	}
	next, err := backlog.Detect(ctx, p, ref.run(ctx), until, recentDeletes)
	return DetectResult{
		Change: next.Change, Keys: next.Keys, Pending: next.Pending,
		CaughtUp: next.CaughtUp, BaselineDue: next.BaselineDue, LastBatch: p.State.LastBatch,
	}, err
}
