package activities

import (
	"context"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/smoke"
)

// SmokeTestResult is the result of SmokeTest.
type SmokeTestResult struct {
	Batches int `json:"batches"`
}

// SmokeTest reads the rows just written back from the target, and fails unless
// their count, validity and checksum are right.
func (a *Activities) SmokeTest(ctx context.Context, in Ref) (SmokeTestResult, error) {
	return step(ctx, a, in, func(p *pipeline.Pipeline) (SmokeTestResult, error) {
		batches, err := smoke.Test(ctx, p, in.Run)
		return SmokeTestResult{Batches: batches}, err
	})
}
