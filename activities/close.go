package activities

import (
	"context"
	"time"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/reindex"
	"github.com/georefresh/georefresh/internal/relay"
)

// CloseRunInput is the input of CloseRun.
type CloseRunInput struct {
	InvalidateInput
	// Succeeded is [PruneInput.Succeeded], provided that the other steps succeed too.
	Succeeded bool `json:"succeeded,omitempty"`
}

// CloseRunResult is the result of CloseRun.
type CloseRunResult struct {
	// Compact is set if Reindex has nothing to do.
	Compact     bool                       `json:"compact,omitempty"`
	Invalidated *Outcome[InvalidateResult] `json:"invalidated,omitempty"`
	Tested      *Outcome[SmokeTestResult]  `json:"tested,omitempty"`
	Pruned      *Outcome[PruneResult]      `json:"pruned,omitempty"`
}

// handOverWithin bounds how long the other steps keep the workflow from handing over the purges that are left.
const handOverWithin = time.Second

// CloseRun takes a run's closing steps along, as far as nothing needs the workflow.
// The rows are read back while the tiles are purged. It rebuilds no index.
func (a *Activities) CloseRun(ctx context.Context, in CloseRunInput) (result CloseRunResult, _ error) {
	rest, stop := context.WithCancel(ctx)
	defer stop()
	purged := make(chan struct{})
	awaitPurges := relay.Go(func() {
		defer close(purged)
		left := along(ctx, "Invalidate", a.Invalidate, in.InvalidateInput)
		if result.Invalidated = left; left == nil {
			stop()
		} else if !left.succeeded() || left.Result.Pending+left.Result.Repurges > 0 {
			time.AfterFunc(handOverWithin, stop)
		}
	})

	due := along(rest, "Reindex", a.reindexIsDue, in.Ref)
	result.Compact = due.succeeded() && !due.Result
	result.Tested = along(rest, "SmokeTest", func(ctx context.Context, in SmokeTestInput) (SmokeTestResult, error) {
		return a.smokeTest(ctx, in, purged)
	}, SmokeTestInput{Ref: in.Ref})
	awaitPurges()

	if result.Compact && result.Invalidated.succeeded() && result.Tested.succeeded() && !result.Tested.Result.Stale {
		result.Pruned = along(rest, "Prune", a.Prune, PruneInput{Ref: in.Ref, Succeeded: in.Succeeded})
	}
	return result, nil
}

func (a *Activities) reindexIsDue(ctx context.Context, ref Ref) (bool, error) {
	return step(ctx, a, ref, func(p *pipeline.Pipeline) (bool, error) { return reindex.Due(ctx, p) })
}
