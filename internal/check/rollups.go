package check

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/rollup"
	"github.com/georefresh/georefresh/sqlc"
)

// rollupRights sees that the role can make the rollups' tables, and read their regions.
func (c *pipelineChecker) rollupRights(ctx context.Context) error {
	db := c.target
	if db == nil {
		return nil
	}
	for _, r := range c.settings.Rollups {
		schema := r.Table.Schema
		if err := db.pool.QueryRow(ctx, "SELECT coalesce(nullif($1, ''), current_schema(), 'public')", schema).Scan(&schema); err != nil {
			return err
		}
		if err := c.needSchema(ctx, db, schema, "the rollup "+r.Table.String()); err != nil {
			return err
		}
		if r.Regions == nil {
			continue
		}
		t, err := db.table(ctx, r.Regions.Table)
		if err != nil {
			return err
		} else if t == nil {
			continue
		}
		if !t.Select {
			db.grant("SELECT", t.table().SQL())
			c.lacksf("the role %s may not read the regions %s", db.role, t.table())
		}
		if err := c.needAccess(ctx, db, t); err != nil {
			return err
		}
	}
	return nil
}

// rollups holds the rollups against the draft p, and says what the next run does about them.
func (c *pipelineChecker) rollups(ctx context.Context, p *pipeline.Pipeline) error {
	var state sqlc.Pipeline
	if c.old != nil {
		state = c.old.State
	}
	offer := p.RollupOffer()
	wanted, standing, err := offer.Judge(state)
	if err != nil || p.Layout.Provisional {
		return err
	}
	if standing == rollup.Older {
		c.notef(Warning, "the file is older than the rollups in force, which differ and stay; update it, or save it again to go back to it")
	}
	left, err := rollup.Load(ctx, p.DB, state)
	if err != nil {
		return err
	}
	for _, settings := range wanted {
		c.fail(pg.Write(ctx, p.DB, func(tx pgx.Tx) error { return c.rollup(ctx, p.Keeper(tx, state), settings, left, offer) }))
		left = slices.DeleteFunc(left, func(r *rollup.Rollup) bool { return r.Settings.Table == settings.Table || r.Table == settings.Table })
	}
	for _, r := range left {
		c.notef(Change, "the rollup %s has left the configuration, so the next run stops keeping it; its table stays", r.Table)
	}
	return nil
}

func (c *pipelineChecker) rollup(ctx context.Context, k rollup.Keeper, settings config.Rollup, kept []*rollup.Rollup, offer rollup.Offer) error {
	r, err := k.Plan(ctx, settings)
	if missing, is := errors.AsType[*rollup.MissingRegionsError](err); is && offer.Awaited(missing.Table) {
		c.notef(Warning, "the rollup %s can be checked and filled only once a pipeline has made its regions %s", settings.Table, missing.Table)
		return nil
	} else if err != nil {
		return err
	}
	risks, err := k.Risks(ctx, r)
	if err != nil {
		return err
	}
	for _, risk := range risks {
		c.notef(Warning, "%s", risk)
	}
	earlier := rollup.Find(kept, r.Table)
	statements, err := k.Setup(ctx, r, earlier)
	if err == nil && (len(statements) > 0 || earlier == nil || !earlier.Equal(r)) {
		c.add(Finding{Level: Change, Message: "the next run fills the rollup " + r.Table.String() + " from the target", SQL: statements})
	}
	return err
}
