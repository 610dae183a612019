package purge

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"math"
	"slices"
	"sync"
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
	j.spent = 0
	err := j.runSteps(ctx)
	if errors.Is(err, errStartOver) {
		j.done = 0
	}
	_, paused := errors.AsType[*RetryAfterError](err)
	j.outOfTime = err != nil && (paused || ctx.Err() != nil)
	return err
}

func (j *job) runSteps(ctx context.Context) error {
	// At a low rate each step would end the run, and a purge that grows meanwhile
	// would never get past its first. So all are paid for before any is taken.
	prepaid := j.pace.slow()
	if prepaid {
		if err := j.pace.take(ctx, j.costLeft()); err != nil {
			return err
		}
	}

	running, stop := context.WithCancel(ctx)
	defer stop()
	var (
		wg      sync.WaitGroup
		slots   = make(chan struct{}, j.width)
		mu      sync.Mutex
		failure error
		undone  = math.MaxInt // the first step that was not done, if any
	)
	fail := func(i int, err error) {
		mu.Lock()
		defer mu.Unlock()
		failure, undone = cmp.Or(failure, err), min(undone, i)
		stop()
	}
	for i, s := range j.stepsLeft() {
		slots <- struct{}{}
		cost := s.cost
		if prepaid {
			cost = 0
		}
		if err := j.pace.take(running, cost); err != nil {
			fail(i, err)
			break
		}
		j.spent += int64(s.cost)
		wg.Go(func() {
			defer func() { <-slots }()
			if err := s.do(running); err != nil {
				fail(i, err)
			}
		})
	}
	wg.Wait()
	j.done = undone
	return failure
}

// stepsLeft lists the steps that are not known to be done, with their numbers.
func (j *job) stepsLeft() iter.Seq2[int, step] {
	return func(yield func(int, step) bool) {
		i := 0
		for s := range j.steps {
			if i >= j.done && !yield(i, s) {
				return
			}
			i++
		}
	}
}

func (j *job) costLeft() (cost int) {
	for _, s := range j.stepsLeft() {
		cost += s.cost
	}
	return cost
}
