package activities

import (
	"context"
	"time"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/reindex"
)

// ReindexInput is the input of Reindex.
type ReindexInput struct {
	Ref
	// Patient takes on any index, however long it takes. Otherwise the step does
	// only what it can do in a few seconds.
	Patient bool `json:"patient,omitempty"`
}

// ReindexResult is the result of Reindex.
type ReindexResult struct {
	Rebuilt    []string `json:"rebuilt,omitempty"`
	Unfinished bool     `json:"unfinished,omitempty"`
}

// Reindex rebuilds the target's indexes concurrently, as the pipeline's policy calls for.
func (a *Activities) Reindex(ctx context.Context, in ReindexInput) (ReindexResult, error) {
	return step(ctx, a, in.Ref, func(p *pipeline.Pipeline) (ReindexResult, error) {
		limits := reindex.Limits{Patience: 2 * time.Second, Time: 10 * time.Second, Bytes: 32 << 20}
		if in.Patient {
			limits = reindex.Limits{Patience: time.Minute}
		}
		result, err := reindex.Run(ctx, p, limits)
		return ReindexResult(result), err
	})
}
