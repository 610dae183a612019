package check

import (
	"context"
	"slices"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
)

// newColumns names the source's columns that came after the pipeline first read it.
func (c *pipelineChecker) newColumns(ctx context.Context, p *pipeline.Pipeline) error {
	transform := p.Config.Transform
	if c.old == nil || transform.Columns != nil {
		return nil
	}
	source, err := p.Describe(ctx)
	if err != nil {
		return err
	}
	target, err := pg.Inspect(ctx, p.DB, p.Layout.Target)
	if err != nil {
		return err
	}
	known := append(slices.Clone(transform.Exclude), p.Layout.ActiveInput)
	for _, f := range p.Layout.Columns() {
		known = append(known, f.From, f.Name)
	}
	if target != nil {
		for _, column := range target.Columns {
			if column.Generated { // left out on purpose
				known = append(known, column.Name)
			}
		}
	}
	var fresh []string
	for _, column := range source.Columns {
		if !slices.Contains(known, column.Name) {
			fresh = append(fresh, column.Name)
		}
	}
	if len(fresh) > 0 {
		c.notef(Warning, "the source %s has new columns that are not copied: %s; to copy them, list them with the others "+
			"under transform.columns, or else list them under transform.exclude", p.Layout.Source, pg.Quoted(fresh))
	}
	return nil
}
