package activities

import (
	"context"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/smoke"
)

// SmokeTestInput is the input of SmokeTest.
type SmokeTestInput struct {
	Ref
	// Last makes a stale tile an error.
	Last bool `json:"last,omitempty"`
}

// SmokeTestResult is the result of SmokeTest.
type SmokeTestResult struct {
	Batches int `json:"batches"`
	// Stale names the caches to purge again.
	Stale    []string `json:"stale,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// SmokeTest reads the rows just written back from the target, and fails unless
// their count, validity and checksum are right. Then it fetches some of their tiles.
func (a *Activities) SmokeTest(ctx context.Context, in SmokeTestInput) (SmokeTestResult, error) {
	return step(ctx, a, in.Ref, func(p *pipeline.Pipeline) (result SmokeTestResult, err error) {
		if result.Batches, err = smoke.Test(ctx, p, in.Run); err != nil {
			return result, err
		}
		verdict, err := smoke.TestTiles(ctx, p)
		if verdict.Untested != "" {
			p.Log.Warn(verdict.Untested)
			result.Warnings = []string{verdict.Untested}
		}
		if verdict.Stale != nil && (in.Last || len(verdict.Suspects) == 0) {
			return result, verdict.Stale
		}
		result.Stale = verdict.Suspects
		return result, err
	})
}
