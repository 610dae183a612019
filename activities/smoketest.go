package activities

import (
	"context"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/secret"
	"github.com/georefresh/georefresh/internal/smoke"
)

// SmokeTestInput is the input of SmokeTest.
type SmokeTestInput struct {
	Ref
	// OnlyRows leaves the tiles to a later test.
	OnlyRows bool `json:"only_rows,omitempty"`
	// Last makes a stale tile an error.
	Last bool `json:"last,omitempty"`
	// Purged and Rollup are the earlier result's, when a stale tile is tested again.
	Purged int64  `json:"purged,omitempty"`
	Rollup string `json:"rollup,omitempty"`
}

// SmokeTestResult is the result of SmokeTest.
type SmokeTestResult struct {
	Batches int `json:"batches"`
	// Stale is set if a tile is, though every cache has got the batches up to Purged. Suspects names the caches to purge again.
	Stale    bool     `json:"stale,omitempty"`
	Purged   int64    `json:"purged,omitempty"`
	Suspects []string `json:"suspects,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Rollup names the stale tile's layer, unless it is the pipeline's own.
	Rollup string `json:"rollup,omitempty"`
}

// SmokeTest reads the rows just written back from the target, and fails unless
// their count, validity and checksum are right. Then it fetches some of their tiles.
func (a *Activities) SmokeTest(ctx context.Context, in SmokeTestInput) (SmokeTestResult, error) {
	return a.smokeTest(ctx, in, nil)
}

// smokeTest keeps the tiles until purged is closed, unless that is nil.
func (a *Activities) smokeTest(ctx context.Context, in SmokeTestInput, purged <-chan struct{}) (SmokeTestResult, error) {
	return step(ctx, a, in.Ref, func(p *pipeline.Pipeline) (result SmokeTestResult, err error) {
		if result.Batches, err = smoke.Test(ctx, p, in.Run); err != nil || in.OnlyRows {
			return result, err
		}
		if purged != nil {
			<-purged
		}
		verdict, err := smoke.TestTiles(ctx, p, smoke.Purged{Rollup: in.Rollup, Batch: in.Purged})
		if verdict.Untested != "" && ctx.Err() == nil {
			p.Log.Warn(verdict.Untested)
			result.Warnings = []string{secret.Scrub(verdict.Untested)}
		}
		if verdict.Stale != nil && in.Last {
			return result, verdict.Stale
		}
		result.Stale, result.Suspects = verdict.Stale != nil, verdict.Suspects
		result.Purged, result.Rollup = verdict.Purged.Batch, verdict.Purged.Rollup
		return result, err
	})
}
