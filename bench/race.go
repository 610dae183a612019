package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// ours is the name of our own contender, with which a result compares the others.
const ours = "georefresh"

// slowRounds is the most times that a slow contender is timed.
const slowRounds = 3

// contender is one way to do a job. Only run is timed.
type contender struct {
	name string
	// slow marks one that takes many seconds. It has no round to warm up, and drops out after slowRounds.
	slow bool
	// prepare may be nil.
	prepare func(context.Context) error
	run     func(context.Context) error
	// check proves that the run's result is right.
	check func(context.Context) error
}

// allSlow is for a job whose set-up or size makes every round long.
func allSlow(contenders ...contender) []contender {
	for i := range contenders {
		contenders[i].slow = true
	}
	return contenders
}

// race times contenders in turn on the same job.
type race struct {
	title string
	// next sets the job of a round, and may be nil. Rounds count from 0.
	next       func(ctx context.Context, round int) error
	contenders []contender
	// rounds replaces -rounds, unless it is 0.
	rounds int
}

// race records each contender's times. Round 0 warms up those that are not slow.
// Each round has another contender go first.
func (t *trial) race(ctx context.Context, r race) (*result, error) {
	found := t.record(r.title, seconds)
	for _, c := range r.contenders {
		found.add(c.name)
	}
	rounds := cmp.Or(r.rounds, t.rounds)
	for round := 0; round <= rounds; round++ {
		field := slices.DeleteFunc(slices.Clone(r.contenders), func(c contender) bool { return c.slow && round >= min(rounds, slowRounds) })
		if len(field) == 0 {
			break
		}
		if r.next != nil {
			if err := r.next(ctx, round); err != nil {
				return nil, err
			}
		}
		for i := range field {
			c := field[(i+round)%len(field)]
			took, used, err := t.time(ctx, c, found)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
			t.logf("  round %d, %s: %s%s", round, c.name, seconds.format(took.Seconds()), used.aside())
			if round > 0 || c.slow {
				found.add(c.name, took.Seconds())
			}
		}
	}
	return found, nil
}

// time runs a contender once, alone on the machine.
func (t *trial) time(ctx context.Context, c contender, found *result) (time.Duration, processorTime, error) {
	if c.prepare != nil {
		if err := c.prepare(ctx); err != nil {
			return 0, nil, err
		}
	}
	if err := t.settle(ctx); err != nil {
		return 0, nil, err
	}
	before := processorTimes()
	began := time.Now()
	if err := c.run(ctx); err != nil {
		return 0, nil, err
	}
	took := time.Since(began)
	used := processorTimes().since(before)

	left, err := t.awaitLeftovers(ctx)
	if err != nil {
		return 0, nil, err
	}
	if len(left) > 0 {
		found.notef("%s ran on for %s after one run of %s, which is not in its time.",
			strings.Join(left, " and "), seconds.format((time.Since(began) - took).Seconds()), c.name)
	}
	return took, used, c.check(ctx)
}
