package purge

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// plan is what it takes to purge one server. Its steps are the same each time they are listed.
type plan struct {
	steps iter.Seq[step]
	// pace is charged with each step's cost.
	pace *pace
	// width is the most steps under way at once.
	width int
}

type step struct {
	cost int
	do   func(context.Context) error
}

func inOrder(p *pace, steps ...step) plan { return plan{slices.Values(steps), p, 1} }

// step returns the step that makes a call.
func (e *endpoint) step(cost int, c call) step {
	return step{cost, func(ctx context.Context) error { return e.do(ctx, c) }}
}

// errStartOver is a step's way of saying that those before it have come to nothing.
var errStartOver = errors.New("the purge starts over")

// job is a plan, and how much of it is done.
type job struct {
	plan
	done int // this many steps from the first on
	// Of the latest run:
	spent     int64
	outOfTime bool
}

// run carries on with the first step that is not known to be done.
func (j *job) run(ctx context.Context) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(j.width)
	var (
		mu      sync.Mutex
		failed  []int
		next    int
		stopped error
	)
	j.spent = 0
	for s := range j.steps {
		i := next
		if i >= j.done {
			if stopped = j.pace.take(running, s.cost); stopped != nil {
				break
			}
			j.spent += int64(s.cost)
			do := func() error {
				err := s.do(running)
				if err != nil {
					mu.Lock()
					defer mu.Unlock()
					failed = append(failed, i)
				}
				return err
			}
			if j.width > 1 {
				group.Go(do)
			} else if stopped = do(); stopped != nil {
				break
			}
		}
		next++
	}
	err := group.Wait()
	if err == nil {
		err = stopped
	}

	if j.done = slices.Min(append(failed, next)); errors.Is(err, errStartOver) {
		j.done = 0
	}
	_, paused := errors.AsType[*RetryAfterError](err)
	j.outOfTime = err != nil && (paused || ctx.Err() != nil)
	return err
}
