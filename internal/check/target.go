package check

import (
	"context"
	"slices"
	"strings"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

// targetRights sees that the role can write the target, or else create it. It
// reports whether the target can be laid out as things are.
func (c *pipelineChecker) targetRights(ctx context.Context) (visible bool, err error) {
	db, name := c.target, c.settings.Target.Table
	if db == nil {
		return false, nil
	}
	t, err := db.table(ctx, name)
	if err != nil {
		return false, err
	}
	if t != nil {
		if !t.Select || !t.Insert || !t.Update || !t.Delete && !c.settings.Target.Soft() {
			db.grant(readWrite, t.table().SQL())
			c.lacksf("the role %s may not read and write the target %s", db.role, t.table())
		}
		name, err = t.table(), c.needAccess(ctx, db, t)
	} else {
		err = db.pool.QueryRow(ctx, "SELECT coalesce(nullif($1, ''), current_schema(), 'public')", name.Schema).Scan(&name.Schema)
		if err == nil {
			err = c.needSchema(ctx, db, name.Schema, "the target")
		}
	}
	if err != nil {
		return false, err
	}
	schema, err := db.schema(ctx, name.Schema)
	visible = db.postgis != "" && (schema.use || !schema.exists)
	// A new table needs nothing more of a DBA, but one that exists may.
	c.report.partial = c.report.partial || !visible && t != nil
	return visible, err
}

// targetSetup says what the target still needs, and who can do that.
func (c *pipelineChecker) targetSetup(ctx context.Context, p *pipeline.Pipeline) error {
	db, name := c.target, p.Layout.Target
	setup, err := p.Target.Setup(ctx, p.DB, p.Earlier)
	if err != nil {
		return err
	}
	index, err := p.Target.SpatialIndex(ctx, p.DB)
	if err != nil {
		return err
	}
	statements := setup.Statements
	if index != "" {
		statements = append(statements, index)
	}
	t, err := db.table(ctx, name)
	if err != nil {
		return err
	}
	c.fail(c.otherWriters(ctx, name))
	if t == nil {
		c.leaveToRun("the next run creates the target "+name.String(), statements)
		return nil
	}

	if c.old == nil || c.old.Layout.Target != name {
		c.notef(Change, "the target %s exists and is used in place, so its rows that the source lacks are deleted", name)
	}
	switch {
	case len(statements) == 0:
	case !t.Owner:
		db.run(statements...)
		if len(setup.Statements) > 0 {
			c.lacksf("the target %s needs altering, and the role %s does not own it", name, db.role)
		} else {
			c.notef(Warning, "the target %s has no spatial index, and the role %s does not own it; %s", name, db.role, askDBA)
		}
	case c.settled:
		c.fail(c.incomplete(ctx, statements))
	default:
		c.leaveToRun("the next run alters the target "+name.String(), statements)
		c.fail(c.needSchema(ctx, db, name.Schema, "the target's view and indexes"))
	}
	if !t.Owner && p.Config.Reindex != config.ReindexNever {
		c.notef(Warning, "the role %s does not own the target %s, so it cannot rebuild its indexes; make it the owner, or set `reindex: never`", db.role, name)
	}
	return c.sequenceRights(ctx, p.Layout, t)
}

// leaveToRun reports statements that the script only shows. A table that the
// role makes for itself is one that georefresh may later alter and reindex.
func (c *pipelineChecker) leaveToRun(message string, statements []string) {
	c.add(Finding{Level: Change, Message: message, SQL: statements})
	c.target.remark("Not for a DBA to run: " + message + " by itself.\n" + strings.Join(statements, ";\n") + ";")
}

// incomplete reports a target that has lost something, which only a backfill puts back.
func (c *pipelineChecker) incomplete(ctx context.Context, statements []string) error {
	if c.old.State.Baseline != sqlc.BaselineDone { // the spatial index comes at its end
		return nil
	}
	existing, err := pg.Inspect(ctx, c.old.DB, c.old.Layout.Target)
	if err != nil || existing == nil {
		return err
	}
	settings := c.old.Config.Target
	written := append(c.old.Layout.FieldNames(), c.old.Layout.Geometry.Name, settings.BatchColumn)
	if settings.Soft() {
		written = append(written, settings.ActiveColumn)
	}
	remedy := "; run `georefresh backfill " + c.name + "` to mend that"
	finding := Finding{Level: Warning, SQL: statements, Message: "the target " + existing.Table.String() + " is not as a backfill would leave it" + remedy}
	if lost := slices.DeleteFunc(written, func(name string) bool { _, found := existing.Column(name); return found }); len(lost) > 0 {
		finding.Level, finding.Message = Error, "the target "+existing.Table.String()+" has lost its columns "+pg.Quoted(lost)+remedy
	}
	c.add(finding)
	return nil
}

func (c *pipelineChecker) otherWriters(ctx context.Context, name config.Table) error {
	if version, err := sqlc.Version(ctx, c.target.pool); err != nil || version == 0 {
		return err
	}
	others, err := sqlc.New(c.target.pool).OtherWriters(ctx, c.name, name.String())
	for _, other := range others {
		c.notef(Error, "the pipeline %s writes %s already; choose another target, or run `georefresh remove %[1]s`", other, name)
	}
	return err
}

// sequenceRights sees that the role can fill the target's own serial columns.
func (c *pipelineChecker) sequenceRights(ctx context.Context, l *layout.Layout, t *tableRights) error {
	type sequence struct{ Schema, Name string }
	closed, err := pg.Structs[sequence](ctx, c.target.pool, `
		SELECT n.nspname, s.relname
		FROM pg_attrdef f JOIN pg_attribute a ON (a.attrelid, a.attnum) = (f.adrelid, f.adnum)
		JOIN pg_depend d ON (d.classid, d.objid, d.refclassid) = (f.tableoid, f.oid, 'pg_class'::regclass)
		JOIN pg_class s ON s.oid = d.refobjid JOIN pg_namespace n ON n.oid = s.relnamespace
		WHERE f.adrelid = $1 AND a.attname <> ALL ($2::text[])
		  AND CASE WHEN s.relkind = 'S' THEN NOT has_sequence_privilege(s.oid, 'USAGE, UPDATE') END`, t.OID, l.FieldNames())
	for _, s := range closed {
		c.target.grant("USAGE", "SEQUENCE "+config.Table(s).SQL())
		c.lacksf("the role %s has no USAGE on the sequence %s, which fills a column of the target", c.target.role, config.Table(s))
	}
	return err
}
