package watermark

import (
	"context"
	"fmt"

	"github.com/georefresh/georefresh/internal/pg"
)

// Risks implements [source.Capture].
func (c *Capture) Risks(ctx context.Context) ([]string, error) {
	if !c.IsTable() {
		return c.viewRisks(ctx)
	}
	relation, err := pg.Inspect(ctx, c.DB, c.Layout.Source)
	if err != nil || relation == nil {
		return nil, err
	}
	w, err := c.column(ctx, c.DB, relation.OID)
	if err != nil {
		return nil, err
	}
	var standby, stamped bool
	var cached []string
	var nulls float64
	err = c.DB.QueryRow(ctx, `
		SELECT pg_is_in_recovery(),
			-- A BEFORE UPDATE row trigger that names the column, in its code or as an argument.
			EXISTS (SELECT FROM pg_trigger t JOIN pg_proc p ON p.oid = t.tgfoid
				WHERE t.tgrelid = $1 AND t.tgtype & 19 = 19 AND t.tgenabled <> 'D'
				  AND strpos(lower(p.prosrc || encode(t.tgargs, 'escape')), lower($2)) > 0),
			-- The sequences that the column's default draws from, or that it owns.
			ARRAY(SELECT s.seqrelid::regclass::text FROM pg_sequence s, pg_attribute a
				WHERE (a.attrelid, a.attname) = ($1, $2::name) AND s.seqcache > 1 AND s.seqrelid IN (
					SELECT d.refobjid FROM pg_attrdef f JOIN pg_depend d ON (d.classid, d.objid) = (f.tableoid, f.oid)
					WHERE (f.adrelid, f.adnum) = (a.attrelid, a.attnum)
					UNION SELECT d.objid FROM pg_depend d
					WHERE (d.refclassid, d.refobjid, d.refobjsubid) = ('pg_class'::regclass, a.attrelid, a.attnum))),
			(SELECT coalesce(max(null_frac), 0) FROM pg_stats WHERE (schemaname, tablename, attname) = ($3::name, $4::name, $2::name))`,
		relation.OID, w.Name, relation.Table.Schema, relation.Table.Name).Scan(&standby, &stamped, &cached, &nulls)
	if err != nil {
		return nil, err
	}

	risks := c.Table.Risks(relation)
	note := func(applies bool, format string, args ...any) {
		if applies {
			risks = append(risks, fmt.Sprintf(format, args...))
		}
	}
	name := c.Layout.Source
	note(true, "a watermark cannot see hard deletes or key changes in %s; mark deleted rows and leave them out with "+
		"source.where, or run `georefresh backfill %s` regularly, or use `capture: trigger`", name, c.Pipeline.Name)
	note(standby, "the source is a standby, which does not show the primary's open transactions, so the rows of one that "+
		"lasts longer than the lookback (%s) are missed; raise source.lookback, or read from the primary", w.lookback)
	note(!stamped, "no trigger sets %q when a row of %s is updated, so the application must; a write that does not raise it, or "+
		"whose value is older than the lookback (%s) when its transaction begins, is missed; set the column in a BEFORE INSERT OR UPDATE trigger",
		w.Name, name, w.lookback)
	for _, sequence := range cached {
		note(true, "the sequence %s is cached, so a session can write values that others passed long ago, and those rows "+
			"are missed; run ALTER SEQUENCE %[1]s CACHE 1", sequence)
	}
	note(w.Bare == timestamp, "%q has no time zone, so rows are missed if writers differ in theirs, or when the clocks go back; "+
		"make it timestamptz", w.Name)
	note(!relation.IsIndexed("btree", w.Name), "%s has no index on %q, so every refresh scans the table; run CREATE INDEX ON %[1]s (%[3]s, %[4]s)",
		name, w.Name, pg.Name(w.Name), pg.List(c.Key(), func(_ int, k pg.Column) string { return pg.Name(k.Name) }))
	note(nulls > 0.01, "%q is NULL in about %.0f%% of the rows, and every refresh looks through those; give them a value", w.Name, 100*nulls)
	return risks, nil
}
