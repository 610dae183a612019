package check

import (
	"context"
	"strings"

	"github.com/jackc/pgerrcode"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/gate"
	"github.com/georefresh/georefresh/internal/pipeline"
)

// gates reports each gate that could not judge the rows of the draft p.
func (c *pipelineChecker) gates(ctx context.Context, p *pipeline.Pipeline) error {
	exists, err := p.Target.Exists(ctx, p.DB)
	if err != nil {
		return err
	}
	for _, g := range p.Config.Gates {
		err := gate.Check(ctx, p.DB, p.Target, g)
		if !exists && fault.Code(err) == pgerrcode.UndefinedTable && strings.Contains(g.Query, p.Layout.Target.Name) {
			c.notef(Warning, "the gate %s can be checked only once the target %s is there; its query may call that `target`", g.Name, p.Layout.Target)
		} else {
			c.fail(err)
		}
	}
	return nil
}
