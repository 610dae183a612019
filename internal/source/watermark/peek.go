package watermark

import (
	"context"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/source"
)

// Peek implements [source.Capture]. Detect writes nothing, so it serves as it is.
func (c *Capture) Peek(ctx context.Context, at source.Checkpoint, limit config.Batch, each func(source.Page) error) error {
	p, err := decode(at)
	if err != nil {
		return err
	}
	for resumed := p.Pass != nil; ; {
		page, err := c.Detect(ctx, at, limit)
		if err != nil {
			return err
		}
		if err := each(page); err != nil || !page.More && !resumed {
			return err
		}
		at, resumed = page.Next, resumed && page.More
	}
}
