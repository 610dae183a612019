package check

import (
	"context"

	"github.com/georefresh/georefresh/internal/pipeline"
)

// history says what the history table still needs. It is the role's own, so no DBA creates it.
func (c *pipelineChecker) history(ctx context.Context, p *pipeline.Pipeline) error {
	statements, err := p.History().Setup(ctx, p.DB, p.Earlier)
	if err != nil || len(statements) == 0 {
		return err
	}
	name := p.Config.Target.History
	if c.settled {
		c.add(Finding{Level: Error, SQL: statements,
			Message: "the history " + name.String() + " is missing or incomplete; run `georefresh backfill " + c.name + "` to mend that"})
		return nil
	}
	c.leaveToRun("the next run sets up the history "+name.String(), statements)
	if err := p.DB.QueryRow(ctx, "SELECT coalesce(nullif($1, ''), current_schema(), 'public')", name.Schema).Scan(&name.Schema); err != nil {
		return err
	}
	return c.needSchema(ctx, c.target, name.Schema, "the history")
}
