package activities

import (
	"context"
	"errors"
	"time"

	"github.com/georefresh/georefresh/internal/apply"
	"github.com/georefresh/georefresh/internal/backlog"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/retention"
	"github.com/georefresh/georefresh/sqlc"
)

// ApplyInput is the input of Apply.
type ApplyInput struct {
	Ref
	Change   int64  `json:"change"`
	BatchKey string `json:"batch_key"`
	// Until is the time that the run catches up to, if it is a refresh.
	Until time.Time `json:"until,omitzero"`
}

// ApplyResult is the result of Apply.
type ApplyResult struct {
	// Batch is 0 if the stage made none, or another attempt came first.
	Batch       int64 `json:"batch,omitempty"`
	Inserted    int64 `json:"inserted,omitempty"`
	Updated     int64 `json:"updated,omitempty"`
	Deleted     int64 `json:"deleted,omitempty"`
	Unchanged   int64 `json:"unchanged,omitempty"`
	Clean       int64 `json:"clean,omitempty"`
	Repaired    int64 `json:"repaired,omitempty"`
	Snapped     int64 `json:"snapped,omitempty"`
	Quarantined int64 `json:"quarantined,omitempty"`
	Shed        int64 `json:"shed,omitempty"`
	Late        int64 `json:"late,omitempty"`
	PastKeep    int64 `json:"past_keep,omitempty"`
	// Warnings are those of the gates.
	Warnings []string `json:"warnings,omitempty"`

	// CaughtUp saves the run a last Detect.
	CaughtUp bool `json:"caught_up,omitempty"`
	Paused   bool `json:"paused,omitempty"`

	// expiry is set where the deletes are of rows that have expired, which are no surprise.
	expiry bool
}

// maxWarnings bounds the result of a following run's term.
const maxWarnings = 100

func (r *ApplyResult) add(more ApplyResult) {
	r.Batch = max(r.Batch, more.Batch)
	r.Inserted += more.Inserted
	r.Updated += more.Updated
	r.Deleted += more.Deleted
	r.Unchanged += more.Unchanged
	r.Clean += more.Clean
	r.Repaired += more.Repaired
	r.Snapped += more.Snapped
	r.Quarantined += more.Quarantined
	r.Shed += more.Shed
	r.Late += more.Late
	r.PastKeep += more.PastKeep
	r.Warnings = append(r.Warnings, more.Warnings[:min(len(more.Warnings), maxWarnings-len(r.Warnings))]...)
}

// Apply commits a stage as one batch. If it is repeated, it returns the first result.
func (a *Activities) Apply(ctx context.Context, in ApplyInput) (ApplyResult, error) {
	return step(ctx, a, in.Ref, func(p *pipeline.Pipeline) (ApplyResult, error) {
		result, err := applyStage(ctx, p, in)
		return result, abandon(ctx, p, in.Change, err)
	})
}

func applyStage(ctx context.Context, p *pipeline.Pipeline, in ApplyInput) (ApplyResult, error) {
	return applyWith(ctx, p, in, nil)
}

func applyWith(ctx context.Context, p *pipeline.Pipeline, in ApplyInput, direct apply.Direct) (ApplyResult, error) {
	b, err := apply.Job{
		DB: p.DB, Config: p.Config, Target: p.Target, Pipeline: p.State, Definition: p.Hash,
		Key: in.BatchKey, RunID: in.Run, Rereads: p.Capture.Rereads(), Survey: survey(p), Direct: direct,
	}.Run(ctx)
	switch {
	case errors.Is(err, apply.ErrPaused):
		return ApplyResult{Paused: true}, nil
	case errors.Is(err, apply.ErrLost):
		p.Metrics.Conflict()
		p.Log.Info("a stage is dropped", "batch_key", in.BatchKey, "reason", err)
	case err != nil:
		return ApplyResult{}, err
	}
	result := countsOf(b)
	result.Warnings, result.expiry = gateWarnings(p, b), b.Kind == sqlc.KindExpiry
	if err := retention.Stages(ctx, p); err != nil || in.Until.IsZero() {
		return result, err
	}
	result.CaughtUp, err = backlog.CaughtUp(ctx, p, in.Until)
	return result, err
}

func countsOf(b sqlc.Batch) ApplyResult {
	return ApplyResult{
		Batch: b.Number, Inserted: b.Inserted, Updated: b.Updated, Deleted: b.Deleted, Unchanged: b.Unchanged,
		Clean: b.Clean, Repaired: b.Repaired, Snapped: b.Snapped, Quarantined: b.Quarantined, Shed: b.Shed,
		Late: b.Late, PastKeep: b.PastKeep,
	}
}
