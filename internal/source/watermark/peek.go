package watermark

import (
	"context"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/spool"
)

// Peek implements [source.Capture].
func (c *Capture) Peek(ctx context.Context, at source.Checkpoint, limit config.Batch, each func(source.Page) error) error {
	p, err := decode(at)
	if err != nil {
		return err
	}
	for p.Pass != nil {
		page, resumed, err := c.resume(ctx, &p, limit)
		if err != nil {
			return err
		} else if !resumed {
			break
		}
		if err := each(page); err != nil {
			return err
		}
		if !page.More {
			p.finish()
		}
	}
	head, err := c.spool.Head(ctx)
	if err != nil {
		return err
	}
	return c.spool.Peek(ctx, head.Cursor, limit, func(_ spool.Head, add func([]string) error) error { return c.list(ctx, &p, add) }, each)
}
