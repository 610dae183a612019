package logical

import (
	"context"
	"encoding/json"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/source"
)

// Start implements [source.Capture]. It passes over what the slot has by spooling
// it, since the old checkpoint stays in force if this one is not adopted.
func (c *Capture) Start(ctx context.Context) (source.Checkpoint, error) {
	until, err := c.now(ctx)
	if err != nil {
		return nil, err
	}
	s, err := c.survey(ctx, nil)
	if err != nil {
		return nil, err
	}
	if s.facts, err = c.cover(ctx, s.facts); err != nil {
		return nil, err
	}
	c.unpublishStrays(ctx)
	if _, err := c.pull(ctx, until, s.state); err != nil {
		return nil, err
	}
	head, err := c.spool.Head(ctx)
	if err != nil {
		return nil, err
	}
	at, err := positionOf(head)
	if err != nil {
		return nil, err
	}
	return json.Marshal(checkpoint{Cursor: head.Cursor, Epoch: at.Epoch, State: s.state, Members: s.entries(s.state)})
}

// Detect implements [source.Capture].
func (c *Capture) Detect(ctx context.Context, at source.Checkpoint, limit config.Batch) (source.Page, error) {
	p, err := decode(at)
	if err != nil {
		return source.Page{}, err
	}
	known := len(p.State.Parts)
	if p.InBacklog() {
		_, err = c.verify(ctx, p)
	} else {
		err = c.openBacklog(ctx, &p)
	}
	if err != nil {
		return source.Page{}, err
	}
	page, next, err := c.spool.Page(ctx, p.Cursor, limit)
	if err != nil || next == p.Cursor && len(p.State.Parts) == known {
		return page, err
	}
	p.Cursor = next
	page.Next, err = json.Marshal(p)
	return page, err
}

// openBacklog spools all that has changed by now, and gives p the table's present state.
func (c *Capture) openBacklog(ctx context.Context, p *checkpoint) error {
	until, err := c.now(ctx)
	if err != nil {
		return err
	}
	s, err := c.verify(ctx, *p)
	if err != nil {
		return err
	}
	if s.facts, err = c.cover(ctx, s.facts); err != nil {
		return err
	}
	if s.position, err = c.pull(ctx, until, s.state); err != nil {
		return err
	} else if s.position.Epoch != p.Epoch {
		return &s.position.Gap
	}
	p.State, p.Members = s.state, s.entries(s.state)
	return c.adopt(ctx, s)
}

// cover publishes the parts that are not published yet, and returns the facts after that.
func (c *Capture) cover(ctx context.Context, f facts) (facts, error) {
	if len(c.publishing(f)) == 0 {
		return f, nil
	}
	if err := c.publish(ctx); err != nil {
		return f, err
	}
	return c.inspect(ctx, c.DB)
}

// Release implements [source.Capture]. The slot needs no word, as it is confirmed when its keys are spooled.
func (c *Capture) Release(ctx context.Context, at source.Checkpoint) error {
	p, err := decode(at)
	if err != nil {
		return err
	}
	return c.spool.Release(ctx, p.Cursor)
}
