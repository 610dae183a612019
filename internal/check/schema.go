package check

import (
	"context"
	"slices"

	"github.com/georefresh/georefresh/internal/pipeline"
)

// growth says which columns the next run adds or widens by itself.
func (c *pipelineChecker) growth(ctx context.Context) error {
	growth, err := c.old.Growth(ctx)
	if err == nil && c.settled && growth.Drift == nil && growth.Reason() != "" {
		c.notef(Change, "the next run reads the whole source, because %s", growth.Reason())
		c.settled = false
	}
	return err
}

// newColumns names the source's columns that wait for a decision, and that the draft p leaves out.
func (c *pipelineChecker) newColumns(ctx context.Context, p *pipeline.Pipeline) error {
	if c.old == nil || p.Config.Transform.Columns != nil {
		return nil
	}
	growth, err := c.old.Growth(ctx)
	if err != nil {
		return err
	}
	waiting := slices.DeleteFunc(growth.Named(""), func(name string) bool {
		return p.Layout.Takes(name) || slices.Contains(p.Config.Transform.Exclude, name)
	})
	if len(waiting) > 0 {
		c.notef(Warning, "%s", pipeline.Question(c.name, waiting))
	}
	return nil
}
