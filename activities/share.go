package activities

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
)

// shares keeps a burst from taking all of a worker's slots.
//
// A pipeline fills them only by running the same step many times at once: the ranges of
// a backfill or a verification, or runs that pile up before a lock. So the first of a
// kind always runs, and the further ones of all pipelines share under half of the slots.
type shares struct {
	mu      sync.Mutex
	running map[stepKind]int
	further int
}

type stepKind struct{ pipeline, workflow, step string }

// enter reports whether a step may run. If so, it must leave.
func (s *shares) enter(kind stepKind, slots int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running[kind] > 0 {
		if s.further >= (slots-1)/2 {
			return false
		}
		s.further++
	}
	s.running[kind]++
	return true
}

func (s *shares) leave(kind stepKind) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running[kind]--; s.running[kind] > 0 {
		s.further--
	} else {
		delete(s.running, kind)
	}
}

// takeShare admits a step, or returns the error that hands it back. Waiting here would hold the very
// slot that is to stay free, and would keep the step from a worker that has room.
func (a *Activities) takeShare(ctx context.Context, pipeline string) (leave func(), err error) {
	info, file := activity.GetInfo(ctx), a.runtime.Config()
	if len(file.Pipelines) == 1 || info.TaskQueue == FollowQueue(file.TaskQueue) { // following runs take turns in rounds
		return func() {}, nil
	}
	step, _ := stepName(ctx)
	kind := stepKind{pipeline: pipeline, step: step}
	if info.WorkflowType != nil {
		kind.workflow = info.WorkflowType.Name
	}
	if a.shares.enter(kind, a.slots) {
		return func() { a.shares.leave(kind) }, nil
	}
	// Those that came together should not come back together.
	delay := time.Duration(min(info.Attempt, 10)*(100+rand.Int32N(100))) * time.Millisecond
	return nil, temporal.NewApplicationErrorWithOptions("it waits its turn, so that other pipelines have room", "",
		temporal.ApplicationErrorOptions{NextRetryDelay: delay, Category: temporal.ApplicationErrorCategoryBenign})
}
