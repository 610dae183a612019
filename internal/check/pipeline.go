package check

import (
	"context"
	"errors"
	"time"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pipeline"
)

// pipelineChecker checks one pipeline.
type pipelineChecker struct {
	checker
	settings *config.Pipeline
	modified time.Time // when the file was written

	source, target *database // target is nil if it cannot be used
	// old is the pipeline as it last ran, or nil.
	old *pipeline.Pipeline
	// drafted is the pipeline as the next run lays it out, or nil if that is not known.
	drafted *pipeline.Pipeline
	// settled is set where the next refresh sets nothing up, but takes all as it finds it.
	settled bool
}

func (c *pipelineChecker) run(ctx context.Context) error {
	if c.target == nil && c.settings.Source.Database == c.runtime.Config().Database {
		return nil // reported already
	}
	if c.target != nil && c.awaitsUpstream(ctx) {
		return nil
	}
	pool, err := c.runtime.SourceDB(c.settings.Source.Database)
	if err != nil {
		return err
	}
	side := Source
	if c.settings.Source.Carries() { // its rows are read from the inbox
		side = Target
	}
	if c.source = c.connect(ctx, pool, side); c.source == nil {
		return nil
	}
	if c.source.postgis == "" && !layout.LooksComputed(c.settings.Source) {
		c.notef(Error, "the source database has no PostGIS, and so no spatial table; correct source.database, "+
			"or set source.geometry to SQL such as ST_Point(lon, lat, 4326)")
		return nil
	}

	if c.target != nil {
		c.fail(c.definition(ctx))
	}
	if err := c.sourceRights(ctx); err != nil {
		return err
	}
	targetVisible, err := c.targetRights(ctx)
	if err != nil {
		return err
	}
	c.fail(c.rollupRights(ctx))
	if c.settled {
		c.fail(c.verify(ctx))
	}
	if c.old != nil {
		c.fail(c.growth(ctx))
	}

	if !targetVisible && c.source.postgis == "" { // there is nowhere to lay the geometry out yet
		c.report.partial = true
		return nil
	}
	p, release, err := c.draft(ctx, targetVisible)
	defer release()
	// A draft whose source merely may not be read still says what to set up.
	if err != nil && (p == nil || !c.explained(err)) {
		return err
	}
	if err == nil {
		c.fail(c.srids(ctx, p))
	}
	c.fail(c.capture(ctx, p))

	risks := p.Capture.Risks
	if targetVisible {
		c.drafted = p
		c.fail(c.targetSetup(ctx, p))
		c.fail(c.partitions(ctx, p))
		c.fail(c.history(ctx, p))
		c.fail(c.newColumns(ctx, p))
		c.fail(c.gates(ctx, p))
		c.fail(c.rollups(ctx, p))
		risks = p.Risks
	} else if c.target != nil {
		c.notef(Change, "the next run sets up the target %s", c.settings.Target.Table)
	}
	found, err := risks(ctx)
	for _, risk := range found {
		c.notef(Warning, "%s", risk)
	}
	return err
}

// draft lays the pipeline out. Where the target cannot be looked at yet, it does
// so as for a new table beside the source, so that the source's side of the
// report and of the script is whole all the same.
func (c *pipelineChecker) draft(ctx context.Context, targetVisible bool) (p *pipeline.Pipeline, release func(), err error) {
	if targetVisible {
		p, err = c.runtime.Draft(ctx, c.settings, c.old)
		return p, func() {}, err
	}
	beside, err := pipeline.Open(&config.Config{Database: c.settings.Source.Database}, c.runtime.Log)
	if err != nil {
		return nil, func() {}, err
	}
	settings := *c.settings
	settings.Target.Table.Schema = "pg_catalog" // open to every role, and holds no user's table
	p, err = beside.Draft(ctx, &settings, nil)
	return p, beside.Close, err
}

// find returns the pipeline as it last ran, or nil.
func (c *pipelineChecker) find(ctx context.Context) (*pipeline.Pipeline, error) {
	old, err := c.runtime.Find(ctx, c.name)
	if errors.Is(err, pipeline.ErrNoState) {
		return nil, nil
	}
	return old, err
}
