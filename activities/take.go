package activities

import (
	"context"
	"time"

	"github.com/georefresh/georefresh/internal/backlog"
	"github.com/georefresh/georefresh/internal/follow"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/relay"
)

// taker takes a following run's changes through Detect, Transform and Apply.
type taker struct {
	*Activities
	ref    Ref
	losses follow.Losses
	sum    FollowResult
	// ahead is the change that was staged while the last one applied, if any.
	ahead staged
}

type staged struct {
	DetectResult
	TransformResult
}

// take applies the next change, and adds it to the sum.
func (t *taker) take(ctx context.Context, p *pipeline.Pipeline, until time.Time) (_ follow.Outcome, err error) {
	if err := t.rounds.Acquire(ctx, 1); err != nil {
		return follow.Outcome{}, err
	}
	defer t.rounds.Release(1)

	next := t.ahead
	if t.ahead = (staged{}); next.BatchKey == "" {
		next, err = stage(ctx, p, DetectInput{Ref: t.ref, Until: until}, t.losses.Recent(p))
	}
	if t.sum.BaselineDue = next.BaselineDue != ""; err != nil || t.sum.BaselineDue {
		return follow.Outcome{Stop: true}, err
	}
	if next.BatchKey == "" {
		return follow.Outcome{CaughtUp: next.CaughtUp}, t.invalidator.FindTiles(ctx, p)
	}

	awaitReading := func() {}
	beside, stop := context.WithCancel(ctx)
	defer func() { stop(); awaitReading() }()
	if next.More && t.rounds.TryAcquire(1) { // only with a turn that no other pipeline waits for
		awaitReading = relay.Go(func() {
			defer t.rounds.Release(1)
			t.readAhead(beside, next.BatchKey)
		})
	}
	outcome, err := t.apply(ctx, p, ApplyInput{Ref: t.ref, Change: next.Change, BatchKey: next.BatchKey, Until: until})
	if err == nil {
		awaitReading()
	}
	return outcome, err
}

func (t *taker) apply(ctx context.Context, p *pipeline.Pipeline, in ApplyInput) (follow.Outcome, error) {
	began := time.Now()
	applied, err := applyStage(ctx, p, in)
	if p.Metrics.Step("Apply", began); err != nil {
		return follow.Outcome{}, abandon(ctx, p, in.Change, err)
	}
	t.sum.Batches += min(applied.Batch, 1)
	t.sum.Applied.add(applied)
	if !applied.expiry {
		t.losses.Add(applied.Deleted - applied.Inserted)
	}
	return follow.Outcome{Applied: applied.Batch != 0, CaughtUp: applied.CaughtUp}, t.invalidator.FindTiles(ctx, p)
}

// readAhead stages the change after a stage. It leaves a fault to the next take, which meets it again.
func (t *taker) readAhead(ctx context.Context, after string) {
	if p, err := t.runtime.Load(ctx, t.ref.Pipeline, t.ref.UID); err == nil {
		t.ahead, _ = stage(ctx, p, DetectInput{Ref: t.ref, After: after}, 0)
	}
}

// dropAhead gives up the change that the term has no time left for.
func (t *taker) dropAhead(ctx context.Context, p *pipeline.Pipeline) {
	if t.ahead.Change != 0 {
		_ = backlog.Abandon(ctx, p, t.ahead.Change) // or else the end of its backlog does
	}
}

// stage takes the next change, if there is one, through Detect and Transform.
func stage(ctx context.Context, p *pipeline.Pipeline, in DetectInput, recentDeletes int64) (next staged, err error) {
	began := time.Now()
	next.DetectResult, err = detect(ctx, p, in, recentDeletes)
	if began = p.Metrics.Step("Detect", began); err != nil || next.Change == 0 {
		return next, err
	}
	next.TransformResult, err = transformChange(ctx, p, TransformInput{Ref: in.Ref, Change: next.Change})
	p.Metrics.Step("Transform", began)
	return next, abandon(ctx, p, next.Change, err)
}
