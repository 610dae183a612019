package activities

import (
	"context"
	"time"

	"github.com/georefresh/georefresh/internal/apply"
	"github.com/georefresh/georefresh/internal/backlog"
	"github.com/georefresh/georefresh/internal/pipeline"
)

// DetectInput is the input of Detect.
type DetectInput struct {
	Ref
	// Until is the time to catch up to. Without it, only queued keys are looked for.
	Until time.Time `json:"until,omitzero"`
	// After is the batch key of a stage that may be yet to commit. It asks for nothing but the change after that one.
	After string `json:"after,omitempty"`
	// Combine comes back in the result, and so tells the workflow's replays which path it took.
	Combine bool `json:"combine,omitempty"`
}

// DetectResult is the result of Detect. With nothing set, it means to ask again.
type DetectResult struct {
	Change int64 `json:"change,omitempty"`
	Keys   int   `json:"keys,omitempty"`
	// Pending is the size of the backlog that this change begins, if it was counted.
	Pending int64 `json:"pending,omitempty"`
	// More is set if the backlog goes on beyond this change.
	More bool `json:"more,omitempty"`

	CaughtUp bool `json:"caught_up,omitempty"`
	Paused   bool `json:"paused,omitempty"`
	// BaselineDue says why the whole source must be read first.
	BaselineDue string `json:"baseline_due,omitempty"`
	LastBatch   int64  `json:"last_batch"`
	Combine     bool   `json:"combine,omitempty"`
}

// Detect finds the next batch's worth of changed keys, and stores them as a change.
func (a *Activities) Detect(ctx context.Context, in DetectInput) (DetectResult, error) {
	return step(ctx, a, in.Ref, func(p *pipeline.Pipeline) (DetectResult, error) { return detect(ctx, p, in, 0) })
}

func detect(ctx context.Context, p *pipeline.Pipeline, in DetectInput, recentDeletes int64) (_ DetectResult, err error) {
	var next backlog.Next
	switch {
	case p.State.Paused:
	case in.After != "":
		next = detectAhead(ctx, p, in.After)
	default:
		next, err = backlog.Detect(ctx, p, in.run(ctx), in.Until, recentDeletes)
	}
	return DetectResult{
		Change: next.Change, Keys: next.Keys, Pending: next.Pending, More: next.More,
		CaughtUp: next.CaughtUp, Paused: p.State.Paused, BaselineDue: next.BaselineDue, LastBatch: p.State.LastBatch, Combine: in.Combine,
	}, err
}

// detectAhead leaves a fault to the Detect after the Apply, which knows its causes and remedies.
func detectAhead(ctx context.Context, p *pipeline.Pipeline, batchKey string) (next backlog.Next) {
	stage, err := apply.StageOf(batchKey)
	if err == nil {
		next, err = backlog.Ahead(ctx, p, stage)
	}
	if err != nil {
		p.Log.Debug("the next change waits for this one", "batch_key", batchKey, "error", err)
		return backlog.Next{}
	}
	return next
}
