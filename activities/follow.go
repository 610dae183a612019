package activities

import (
	"cmp"
	"context"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/georefresh/georefresh/internal/follow"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

// FollowQueue returns the task queue for Follow and KeepPurging. They mostly
// wait, so they must not take the places of a worker's other steps.
func FollowQueue(taskQueue string) string { return taskQueue + "-follow" }

// TermInput is the input of KeepPurging.
type TermInput struct {
	Ref
	// Term is how long to go on at most.
	Term time.Duration `json:"term"`
}

// FollowInput is the input of Follow.
type FollowInput struct {
	TermInput
	// Lost is the last term's [FollowResult.Lost].
	Lost int64 `json:"lost,omitempty"`
}

// FollowResult is the result of Follow.
type FollowResult struct {
	// Applied adds up the batches, and has the number of the last.
	Applied ApplyResult `json:"applied,omitzero"`
	Batches int64       `json:"batches,omitempty"`
	// Lost is by how many rows the layer has shrunk in this term.
	Lost int64 `json:"lost,omitempty"`
	// BaselineDue is set if it stopped because the whole source must be read.
	BaselineDue bool `json:"baseline_due,omitempty"`
}

// Follow waits for changes, and takes each through Detect, Transform and Apply at
// once. As steps of their own, those would cost a small batch more time in
// Temporal than in the database, and fill a history every few seconds.
func (a *Activities) Follow(ctx context.Context, in FollowInput) (FollowResult, error) {
	return step(ctx, a, in.Ref, func(p *pipeline.Pipeline) (result FollowResult, err error) {
		// A pipeline that is paused gets to no round, and may have a batch without tiles.
		if err := a.invalidator.FindTiles(ctx, p); err != nil {
			return result, err
		}
		halfway := time.Now().Add(in.Term / 2)
		if activity.GetInfo(ctx).Attempt > 1 { // a restarted worker may have an edit for Prepare
			in.Term = min(in.Term, time.Second)
		}
		term, end := a.term(ctx, in.Term)
		defer end()
		t := &taker{Activities: a, ref: in.Ref, losses: follow.Losses{Earlier: in.Lost}}
		follower := follow.Follower{
			Name: in.Run,
			Load: func(ctx context.Context) (*pipeline.Pipeline, error) { return a.runtime.Load(ctx, in.Pipeline, in.UID) },
			Take: t.take,
		}
		err = follower.Run(ctx, term)
		leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		if err != nil || ctx.Err() != nil {
			_ = sqlc.New(p.DB).ResignFollower(leaving, p.State.ID, in.Run) // or else its claim runs out
		}
		t.dropAhead(leaving, p)
		result = t.sum
		if result.Lost = t.losses.Now; time.Now().Before(halfway) { // too short a term to forget the last
			result.Lost += t.losses.Earlier
		}
		return result, cmp.Or(err, ctx.Err())
	})
}

// KeepPurging delivers dirty tiles to the caches as they come.
func (a *Activities) KeepPurging(ctx context.Context, in TermInput) (struct{}, error) {
	term, end := a.term(ctx, in.Term) // before the pipeline is loaded, so that it misses no edit
	defer end()
	return step(ctx, a, in.Ref, func(p *pipeline.Pipeline) (struct{}, error) {
		if err := a.invalidator.Keep(term, p); term.Err() == nil {
			return struct{}{}, err
		}
		return struct{}{}, ctx.Err()
	})
}

// term returns a context that ends after a time, or as soon as the worker stops or its configuration is edited.
func (a *Activities) term(ctx context.Context, length time.Duration) (context.Context, context.CancelFunc) {
	term, end := context.WithTimeout(ctx, length)
	file, stopping := a.runtime.Config(), activity.GetWorkerStopChannel(ctx)
	go func() {
		defer end()
		for a.runtime.Config() == file {
			select {
			case <-term.Done():
				return
			case <-stopping:
				return
			case <-time.After(250 * time.Millisecond):
			}
		}
	}()
	return term, end
}
