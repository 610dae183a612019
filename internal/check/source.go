package check

import (
	"context"
	"slices"
	"strings"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/source/logical"
)

// sourceRights sees that the role can read the source. A missing table is the draft's to report.
func (c *pipelineChecker) sourceRights(ctx context.Context) error {
	if c.settings.Source.Carries() {
		return nil
	}
	c.fail(c.versioned(ctx))
	if c.settings.Source.Query != "" {
		return c.queryRights(ctx, c.settings.Source.Query)
	}
	return c.needSelect(ctx, c.settings.Source.Table)
}

func (c *pipelineChecker) needSelect(ctx context.Context, name config.Table) error {
	t, err := c.source.table(ctx, name)
	if err != nil || t == nil {
		return err
	}
	if !t.Select {
		c.source.grant("SELECT", t.table().SQL())
		c.lacksf("the role %s has no SELECT on the source %s", c.source.role, t.table())
	}
	return c.needAccess(ctx, c.source, t)
}

// capture sees that the capture is in the source, or that the role can put it there.
func (c *pipelineChecker) capture(ctx context.Context, p *pipeline.Pipeline) error {
	if capture, is := p.Capture.(*logical.Capture); is {
		return c.logicalCapture(ctx, capture)
	}
	db := c.source
	if err := c.watchRights(ctx, p.Layout); err != nil {
		return err
	}
	setup, err := p.Capture.Setup(ctx)
	if err != nil {
		return err
	}
	grants := p.Capture.Grants(db.role)
	if len(setup) == 0 {
		return c.captureRights(ctx, grants)
	}
	db.run(setup...)
	db.run(grants...)

	hosts, foreign, err := c.hosts(ctx, p.Layout)
	if err != nil || hosts == "" {
		return err
	}
	schema, err := db.schema(ctx, stateSchema)
	const remedy = "use `capture: watermark` or `capture: snapshot`, which need only SELECT, or " + askDBA
	switch {
	case err != nil:
	case foreign != "":
		c.denyf("the role %s cannot install the capture trigger, since it does not own %s; %s", db.role, foreign, remedy)
	case !db.mayCreateIn(schema):
		c.denyf("the role %s cannot install the capture trigger, since it may not create tables in the schema %s; %s", db.role, stateSchema, remedy)
	case !c.settled: // otherwise verify has reported the broken capture
		c.add(Finding{Level: Change, Message: "the next run installs the capture trigger on " + hosts, SQL: setup})
	}
	return err
}

// captureRights sees that the role may use a capture that somebody else has set up.
func (c *pipelineChecker) captureRights(ctx context.Context, grants []string) error {
	if len(grants) == 0 {
		return nil
	}
	schema, err := c.source.schema(ctx, stateSchema)
	if err != nil {
		return err
	}
	closed, err := c.source.closedTables(ctx, true)
	ours := func(table string) bool { return strings.Contains(strings.Join(grants, " "), table) }
	if err == nil && (!schema.use || slices.ContainsFunc(closed, ours)) {
		c.source.run(grants...)
		c.lacksf("the role %s may not use the audit table of %s", c.source.role, c.settings.Source)
	}
	return err
}
