package server

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// turns bounds the pushes under way. Where pipelines share them, each may have half,
// and its burst queues for that half alone, so it stands before no other's request.
type turns struct {
	all  *semaphore.Weighted
	half int64
	own  sync.Map // by the name of a pipeline that the configuration has
}

func newTurns(n int64) *turns { return &turns{all: semaphore.NewWeighted(n), half: n / 2} }

func (t *turns) of(pipeline string) *semaphore.Weighted {
	own, _ := t.own.LoadOrStore(pipeline, semaphore.NewWeighted(t.half))
	return own.(*semaphore.Weighted)
}

// await reports whether a request has got its turn in time.
func (t *turns) await(ctx context.Context, pipeline string, shared bool) bool {
	ctx, cancel := context.WithTimeout(ctx, ingestWait)
	defer cancel()
	if shared && t.of(pipeline).Acquire(ctx, 1) != nil {
		return false
	}
	got := t.all.Acquire(ctx, 1) == nil
	if shared && !got {
		t.of(pipeline).Release(1)
	}
	return got
}

func (t *turns) release(pipeline string, shared bool) {
	if t.all.Release(1); shared {
		t.of(pipeline).Release(1)
	}
}
