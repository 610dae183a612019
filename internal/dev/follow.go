package dev

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/schedule"
	"github.com/georefresh/georefresh/starter"
	"github.com/georefresh/georefresh/workflows"
)

const lookEvery = 250 * time.Millisecond

// follow runs a worker on the file, and starts afresh with each edit.
func (s *Servers) follow(ctx context.Context, path string, l Listener) error {
	for ctx.Err() == nil {
		version := modified(path)
		current, release := untilEdited(ctx, path, version)
		var err error
		if version.IsZero() {
			l.Waiting()
		} else {
			err = s.serve(current, path, l)
		}
		if _, mistake := errors.AsType[*config.Error](err); mistake {
			l.Failed(fmt.Errorf("%w\nThe worker starts once the file is mended", err))
		} else if err != nil {
			release()
			return err
		}
		<-current.Done()
		release()
	}
	return nil
}

// modified returns the zero time for a file that is not there.
func modified(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// untilEdited returns a context that ends when the file has changed and then
// stayed so for a moment, since an editor saves in several steps.
func untilEdited(ctx context.Context, path string, version time.Time) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		for last := version; ; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(lookEvery):
			}
			now := modified(path)
			if now.Equal(last) && !now.Equal(version) {
				return
			}
			last = now
		}
	}()
	return ctx, cancel
}

// serve refreshes each pipeline, and leaves the rest to their schedules until ctx ends.
func (s *Servers) serve(ctx context.Context, path string, l Listener) error {
	c, err := config.Load(path)
	if err != nil {
		return err
	}
	return s.Work(ctx, path, func(ctx context.Context) error {
		start := starter.New(s.Client, c.TaskQueue)
		// The schedules come last, or one of their runs could take the work whose result is to be shown.
		refreshAll(ctx, start, c.Names(), l)
		if changes, err := schedule.Apply(ctx, start, c); err == nil {
			l.Scheduled(changes)
		} else if ctx.Err() == nil {
			l.Failed(err)
		}
		<-ctx.Done()
		return nil
	})
}

// refreshAll runs side by side, so that a source that is down holds up no other.
func refreshAll(ctx context.Context, start *starter.Starter, names []string, l Listener) {
	type outcome struct {
		name   string
		result workflows.Result
		err    error
	}
	outcomes := make(chan outcome)
	for _, name := range names {
		go func() {
			result, err := start.Refresh(ctx, workflows.RefreshInput{Pipeline: name, Only: true}, starter.Options{})
			outcomes <- outcome{name, result, err}
		}()
	}
	for range names {
		if o := <-outcomes; o.err == nil {
			l.Refreshed(o.result)
		} else if ctx.Err() == nil {
			l.Failed(fmt.Errorf("%s: %w", o.name, o.err))
		}
	}
}
