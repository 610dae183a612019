// Package kafka delivers a topic's messages to an inbox.
//
// It joins no consumer group, and its clients remember no offset: every fetch
// names the offset that it wants, from the position that the inbox has stored.
// So any worker can take any step, and two steps can share a client.
package kafka

import (
	"cmp"
	"context"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/inbox"
)

// Origin is one pipeline's topic.
type Origin struct {
	pipeline *config.Pipeline
	clients  *source.Clients
}

// New returns the origin of a pipeline whose source is a topic. It connects on first use.
func New(env source.Env) *Origin { return &Origin{pipeline: env.Pipeline, clients: env.Clients} }

// Deliver reads each partition up to the last stable offset that it has now.
func (o *Origin) Deliver(ctx context.Context, ask inbox.Ask, each func(inbox.Delivery) error) (err error) {
	t, at, err := o.resume(ctx, ask.At, ask.SkipLost)
	if err != nil {
		return err
	}
	b := newBatch(o.pipeline, ask, at, each)
	defer func() { err = cmp.Or(b.courier.relay.Wait(), err) }()
	if err := t.read(ctx, at, b.add); err != nil {
		return err
	}
	return b.flush()
}

// Release does nothing, since a topic forgets by its own retention.
func (o *Origin) Release(context.Context, inbox.Position) error { return nil }

// resume looks at the topic, and returns the position from which to read it.
func (o *Origin) resume(ctx context.Context, stored inbox.Position, skipLost bool) (*topic, *position, error) {
	c, err := keepCluster(o.clients, o.pipeline)
	if err != nil {
		return nil, nil, err
	}
	t, err := c.look(ctx)
	if err != nil {
		return nil, nil, err
	}
	at, err := t.resume(ctx, stored, o.pipeline.Source, skipLost)
	return t, at, err
}
