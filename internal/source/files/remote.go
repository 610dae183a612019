package files

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/inbox"
)

// remote is a URL. Whatever it gives is taken, unless it gave the same the last time.
type remote struct{ origin }

func (r remote) Deliver(ctx context.Context, ask inbox.Ask, each func(inbox.Delivery) error) error {
	at, err := decode(ask.At)
	if err != nil {
		return err
	}
	pace := r.pace()
	if source.IsFollowing(ctx) && ask.At != nil && pace.left(r.settings.Poll) > 0 {
		return nil
	}
	known := at.validators
	if at.URL != digest(r.settings.Files) || at.Settings != r.settingsHash() {
		known = validators{}
	}
	f, now, err := r.download(ctx, known)
	if f != nil {
		defer f.close()
		err = r.offer(ctx, ask, f, at, position{validators: now}, each)
	}
	if err == nil {
		pace.asked.Store(new(time.Now()))
	}
	return err
}

// Await cannot tell without asking, so it returns when the next request is due.
func (r remote) Await(ctx context.Context, _ inbox.Position) error {
	return sleep(ctx, r.pace().left(r.settings.Poll))
}

// Lag knows of nothing, since a request for each look at the status would not be cheap for the server.
func (remote) Lag(context.Context, inbox.Position) (source.Lag, error) { return source.Lag{}, nil }

// pace keeps a following run, which looks at its source every few seconds, to source.poll.
type pace struct{ asked atomic.Pointer[time.Time] }

func (*pace) Close() error { return nil }

func (r remote) pace() *pace {
	p, _ := source.Keep(r.Clients, "files "+r.Pipeline.Name, func() (*pace, error) { return new(pace), nil })
	return p
}

func (p *pace) left(interval time.Duration) time.Duration {
	if asked := p.asked.Load(); asked != nil {
		return interval - time.Since(*asked)
	}
	return 0
}
