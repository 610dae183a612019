package purge

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/georefresh/georefresh/internal/config"
)

// planner knows how one server of a cache is purged.
type planner interface {
	// plan cuts a request into steps. It gets coarser where being exact would cost over limit.
	plan(req Request, limit int64) (plan, error)
}

// fleet purges the servers of a cache side by side, and remembers how far each has got.
type fleet struct {
	planners []planner
	limit    int64
	// leastLimit is what any server that is up takes in a moment.
	leastLimit int64
	// A first purge and a second one may be under way at once, so each keeps its own progress.
	first, again ledger
}

// ledger is the progress of an unfinished purge.
type ledger struct {
	turn chan struct{} // a lock that a context can give up on
	id   string
	jobs []*job // for each planner
}

func newFleet(c config.Cache, planners ...planner) *fleet {
	return &fleet{
		planners: planners, limit: c.MaxTiles, leastLimit: min(c.MaxTiles, c.Rate.In(2*time.Second), 1000),
		first: ledger{turn: make(chan struct{}, 1)}, again: ledger{turn: make(chan struct{}, 1)},
	}
}

func (f *fleet) Purge(ctx context.Context, req Request) error {
	if req.Tiles.Empty() {
		return nil
	}
	id, err := req.id()
	if err != nil {
		return err
	}
	l := &f.first
	if req.Again {
		l = &f.again
	}
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if l.id != id {
		if err := f.open(l, id, req); err != nil {
			return err
		}
	}

	errs := make([]error, len(l.jobs))
	var wg sync.WaitGroup
	for i, j := range l.jobs {
		wg.Go(func() { errs[i] = j.run(ctx) })
	}
	wg.Wait()
	if err = joinFaults(errs); err == nil {
		l.id, l.jobs = "", nil
	}
	return err
}

// open plans a new purge. Where it overtakes one that ran out of time, it has
// that one's tiles and more, and would run out of time as well, again and again.
// So it is made coarse enough to cost half of what that one got done.
func (f *fleet) open(l *ledger, id string, req Request) error {
	jobs := make([]*job, len(f.planners))
	for i, p := range f.planners {
		limit := f.limit
		if l.jobs != nil && l.jobs[i].outOfTime {
			limit = min(limit, max(f.leastLimit, l.jobs[i].spent/2))
		}
		steps, err := p.plan(req, limit)
		if err != nil {
			return err
		}
		jobs[i] = &job{plan: steps}
	}
	l.id, l.jobs = id, jobs
	return nil
}

// joinFaults is errors.Join on one line.
func joinFaults(errs []error) (all error) {
	for _, err := range errs {
		if all == nil {
			all = err
		} else if err != nil {
			all = fmt.Errorf("%w; %w", all, err)
		}
	}
	return all
}
