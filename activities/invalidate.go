package activities

import (
	"context"
	"time"

	"github.com/georefresh/georefresh/internal/invalidate"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

// InvalidateInput is the input of Invalidate.
type InvalidateInput struct {
	Ref
	// Budget bounds the time spent on caches.
	Budget time.Duration `json:"budget"`
	// Stale names the caches that are to get their purges again.
	Stale []string `json:"stale,omitempty"`
	// Count asks for DirtyTiles, which reads all of the run's batches.
	Count bool `json:"count,omitempty"`
}

// InvalidateResult is the result of Invalidate.
type InvalidateResult struct {
	// DirtyTiles adds up the dirty tiles of all the run's batches.
	DirtyTiles int64 `json:"dirty_tiles"`
	// Pending counts the batches that caches have yet to get, once for each cache.
	Pending int64 `json:"pending"`
	// Repurges counts those that they have yet to get a second time.
	Repurges int64 `json:"repurges,omitempty"`
	// Wait is how long it is until any of those may be tried.
	Wait     time.Duration `json:"wait,omitempty"`
	Failures []string      `json:"failures,omitempty"`
	// Followed is set if a following run is delivering too.
	Followed bool `json:"followed,omitempty"`
}

// Invalidate drains the outbox of dirty tiles into the caches. A cache that is
// down is no error: its purges stay pending. One that refuses them is.
func (a *Activities) Invalidate(ctx context.Context, in InvalidateInput) (InvalidateResult, error) {
	return step(ctx, a, in.Ref, func(p *pipeline.Pipeline) (InvalidateResult, error) {
		if len(in.Stale) > 0 {
			if err := invalidate.Rewind(ctx, p, in.Stale); err != nil {
				return InvalidateResult{}, err
			}
		}
		left, err := a.invalidator.Run(ctx, p, in.Budget)
		if err != nil {
			return InvalidateResult{}, err
		} else if left.Refused != nil {
			return InvalidateResult{}, left.Refused
		}
		result := InvalidateResult{
			Pending: left.Pending, Repurges: left.Repurges, Wait: left.Wait, Failures: left.Failures,
			Followed: p.State.FollowedUntil != nil && p.State.FollowedUntil.After(time.Now()),
		}
		if in.Count {
			result.DirtyTiles, err = sqlc.New(p.DB).DirtyTilesOfRun(ctx, p.State.ID, in.Run)
		}
		return result, err
	})
}
