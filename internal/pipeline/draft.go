package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/target"
	"github.com/georefresh/georefresh/sqlc"
)

// Draft returns the pipeline that some settings would make of the source and
// the target as they are now. It changes nothing. old is the pipeline so far, or nil.
func (r *Runtime) Draft(ctx context.Context, settings *config.Pipeline, old *Pipeline) (*Pipeline, error) {
	return r.draft(ctx, settings, cmp.Or(old, &Pipeline{}), nil)
}

// draft is Draft. Where it is for a growth, all else stays as old has it.
func (r *Runtime) draft(ctx context.Context, settings *config.Pipeline, old *Pipeline, growth *Growth) (*Pipeline, error) {
	relation, earlier, err := r.survey(ctx, settings, old, growth)
	if err != nil {
		return nil, err
	}
	var l *layout.Layout
	err = pg.Read(ctx, r.DB, func(tx pgx.Tx) (err error) {
		l, err = layout.Resolve(ctx, tx, relation, pinned(settings.Definition(), relation, earlier, growth != nil), earlier)
		return err
	})
	if err != nil {
		return nil, err
	}
	p, err := r.assemble(settings, l, old.State)
	if err != nil {
		return nil, err
	}
	p.described = relation
	if earlier != nil {
		p.Earlier = &target.Table{Settings: earlier.Definition.Target, Layout: earlier.Layout}
	}
	if err := p.checkRejected(ctx, earlier); err != nil {
		return nil, err
	}
	if err := p.checkApart(ctx); err != nil {
		return nil, err
	}
	if err := p.CheckProperties(); err != nil {
		return nil, err
	}
	if err := cmp.Or(p.Target.CheckTime(), p.Target.CheckParts()); err != nil {
		return nil, err
	}
	if err := p.Target.CheckPartition(); err != nil {
		return nil, err
	}
	if err := p.CheckShedding(); err != nil {
		return nil, err
	}
	return p, p.Source.Probe(ctx, source.Filter{})
}

// survey returns the source that a draft is made of, and the definition that it follows, if any.
func (r *Runtime) survey(ctx context.Context, settings *config.Pipeline, old *Pipeline, growth *Growth) (*pg.Relation, *layout.Earlier, error) {
	bare, err := r.undefined(settings, old.State)
	if err != nil {
		return nil, nil, err
	}
	var relation *pg.Relation
	if growth != nil {
		relation = growth.source
	} else if relation, err = bare.Describe(ctx); err != nil {
		return nil, nil, err
	}
	if !old.Defined() {
		return relation, nil, nil
	}
	if growth == nil {
		if growth, err = old.Growth(ctx); err != nil {
			return nil, nil, err
		}
	}
	admitted, err := old.admitted(ctx, growth)
	return relation, &layout.Earlier{Definition: old.Config.Definition(), Layout: old.Layout.Following(relation), Admitted: admitted}, err
}

// checkApart refuses a pipeline that would write its own source. Two URLs can
// name one database, so the servers are asked who they are.
func (p *Pipeline) checkApart(ctx context.Context) error {
	if p.Layout.Source != p.Layout.Target || p.Config.Source.Carries() {
		return nil
	}
	const who = "SELECT extract(epoch FROM pg_postmaster_start_time()) || current_database()"
	var from, to string
	if err := p.SourceDB.QueryRow(ctx, who).Scan(&from); err != nil {
		return err
	}
	if err := p.DB.QueryRow(ctx, who).Scan(&to); err != nil || from != to {
		return err
	}
	return fault.Permanentf("name another table as target.table", "%s is both the source and the target", p.Layout.Source)
}

// CheckProperties refuses a misspelt tile property, whose changes would purge nothing.
func (p *Pipeline) CheckProperties() error {
	for _, name := range p.Config.Tiles.Properties {
		if _, written := p.Layout.Field(name); !written && !p.Layout.Provisional {
			return fault.Permanentf("correct tiles.properties", "the pipeline writes no column %q to %s", name, p.Layout.Target)
		}
	}
	return nil
}

// HasPostGIS reports whether the extension is installed in a database.
func HasPostGIS(ctx context.Context, db pg.DB) (installed bool, err error) {
	err = db.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_extension WHERE extname = 'postgis')").Scan(&installed)
	return installed, err
}

func (r *Runtime) installPostGIS(ctx context.Context) error {
	if installed, err := HasPostGIS(ctx, r.DB); err != nil || installed {
		return err
	}
	err := pg.Write(ctx, r.DB, func(tx pgx.Tx) error {
		return pg.ExecAll(ctx, tx, sqlc.LockSchema, "CREATE EXTENSION IF NOT EXISTS postgis")
	})
	if err != nil {
		return fault.WithRemedy(fmt.Errorf("the target's database has no PostGIS: %w", err), "have a DBA run CREATE EXTENSION postgis there")
	}
	return nil
}

// Risks says where the source or the target keeps the pipeline from its
// guarantees or makes it slow, and what to do about each.
func (p *Pipeline) Risks(ctx context.Context) ([]string, error) {
	inSource, err := p.Capture.Risks(ctx)
	if err != nil {
		return nil, err
	}
	inTarget, err := p.Target.Risks(ctx, p.DB)
	if err != nil {
		return nil, err
	}
	shedding, err := p.sheddingRisks(ctx)
	if err != nil {
		return nil, err
	}
	left, err := p.leftBehind(ctx)
	return slices.Concat(inSource, inTarget, shedding, left), err
}

// leftBehind names the source columns that the target still shows, though they are
// not copied. They go stale, and one may have been left out because it is private.
func (p *Pipeline) leftBehind(ctx context.Context) (risks []string, err error) {
	from, err := p.Describe(ctx)
	if fault.IsPermanent(err) { // the capture reports that, with its remedy
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	to, err := pg.Inspect(ctx, p.DB, p.Layout.Target)
	if err != nil || to == nil {
		return nil, err
	}
	for _, c := range to.Columns {
		_, inSource := from.Column(c.Name)
		_, written := p.Layout.Field(c.Name)
		dropping := p.Earlier != nil && p.Layout.Owned && slices.Contains(p.Earlier.Layout.FieldNames(), c.Name)
		ours := c.Name == p.Config.Target.ActiveColumn || c.Name == p.Config.Target.BatchColumn
		if inSource && !written && !ours && !c.Generated && !c.Identity && !dropping {
			risks = append(risks, fmt.Sprintf("the column %q is not copied, and stays in %s with the values that it has; "+
				"drop it there if the map should not show it", c.Name, p.Layout.Target))
		}
	}
	return risks, nil
}
