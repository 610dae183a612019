package target

import (
	"context"
	"fmt"
	"slices"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/period"
	"github.com/georefresh/georefresh/internal/pg"
)

// partitionBy ends the statement that creates the table.
func (t *Table) partitionBy() string {
	if !t.Partitioned() {
		return ""
	}
	return " PARTITION BY RANGE (" + pg.Name(t.Settings.TimeColumn) + ")"
}

// CheckPartition refuses a layout that cannot be partitioned as the settings say.
func (t *Table) CheckPartition() error {
	column := t.Settings.TimeColumn
	switch {
	case !t.Partitioned():
	case !slices.Contains(t.Layout.Key.Names(), column):
		return fault.Permanentf("add it to source.key, so that a row's key says which partition it is in",
			"the target is partitioned by %q, which is not in its key, %s", column, pg.Quoted(t.Layout.Key.Names()))
	case t.timeType() == "date" && t.Settings.Partition.Every == period.Hour:
		return fault.Permanentf("choose a longer target.partition.every", "%q is a date, and so has no hours to partition by", column)
	}
	return nil
}

// checkPartitioning refuses a table that is not partitioned as the settings say, which no ALTER TABLE can mend.
func (t *Table) checkPartitioning(ctx context.Context, db pg.DB, existing *pg.Relation, earlier *Table) error {
	const anew = "name a new table as target.table, or rename this one; the next run then makes it and loads it from the source"
	switch {
	case !t.Settings.Partitioned() && earlier != nil && earlier.Partitioned() && t.Layout.Owned && existing.Kind == "p":
		return fault.Permanentf("put target.partition back, or "+anew, "the target %s is partitioned, and nothing would make its partitions", existing.Table)
	case !t.Partitioned():
		return nil
	case existing.Kind != "p":
		return fault.Permanentf(anew, "the target %s is a plain table, which PostgreSQL cannot turn into a partitioned one", existing.Table)
	}
	var by, column string
	err := db.QueryRow(ctx, `
		SELECT pg_get_partkeydef(p.partrelid), coalesce((
			SELECT attname FROM pg_attribute
			WHERE (attrelid, attnum) = (p.partrelid, p.partattrs[0]) AND p.partstrat = 'r' AND p.partnatts = 1), '')
		FROM pg_partitioned_table p WHERE p.partrelid = $1`, existing.OID).Scan(&by, &column)
	if err != nil {
		return err
	}
	field, _ := t.Time()
	renamed := earlier != nil && t.Layout.Owned && t.successor(earlier, column) == field.Name
	if column != field.Name && !renamed {
		return fault.Permanentf("correct target.time_column, or "+anew,
			"the target %s is partitioned by %s, and not by a range of %q", existing.Table, by, field.Name)
	}
	if c, _ := existing.Column(column); c.Type != field.Type {
		return fault.Permanentf("keep that type under transform.types, or "+anew,
			"the target %s is partitioned by %q, which so cannot change from %s to %s", existing.Table, column, c.Type, field.Type)
	}
	return nil
}

// standsIn reports whether the table was made before a source's first row, when there was no column to partition it by.
func (t *Table) standsIn(ctx context.Context, db pg.DB, existing *pg.Relation, earlier *Table) (bool, error) {
	if !t.Partitioned() || existing.Kind == "p" || earlier == nil || !earlier.Layout.Provisional || !t.Layout.Owned {
		return false, nil
	}
	return t.IsEmpty(ctx, db)
}

// remake replaces such a table and its view, and keeps their grants.
func (t *Table) remake(ctx context.Context, db pg.DB) (Setup, error) {
	grants, err := pg.Values[string](ctx, db, `
		SELECT format('GRANT %s ON %s TO %s%s', a.privilege_type, $1::text,
			CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END, CASE WHEN a.is_grantable THEN ' WITH GRANT OPTION' END)
		FROM pg_class c, aclexplode(c.relacl) a WHERE c.oid = $1::text::regclass AND a.grantee <> c.relowner`, t.Name())
	if err != nil {
		return Setup{}, err
	}
	before, after, err := t.view(ctx, db, t.columns(), true, true)
	return Setup{Statements: slices.Concat(before, []string{"DROP TABLE " + t.Name()}, t.createTable(), grants, after)}, err
}

// partitionRisks says what keeps partitions from being made or dropped.
func (t *Table) partitionRisks(ctx context.Context, db pg.DB, existing *pg.Relation) (risks []string, err error) {
	if !t.Partitioned() || existing.Kind != "p" {
		return nil, nil
	}
	var able bool
	err = db.QueryRow(ctx, "SELECT pg_has_role(relowner, 'USAGE') AND has_schema_privilege(relnamespace, 'CREATE') FROM pg_class WHERE oid = $1",
		existing.OID).Scan(&able)
	if err != nil {
		return nil, err
	} else if !able {
		risks = append(risks, fmt.Sprintf("the role cannot make partitions of %s, so a row that has none fails the run; "+
			"make it the table's owner, with CREATE on the schema", existing.Table))
	}
	partitions, err := t.Partitions(ctx, db)
	if i := slices.IndexFunc(partitions, func(p Partition) bool { return p.Default }); i >= 0 {
		risks = append(risks, fmt.Sprintf("%s has the default partition %s, so no partition is made, and the rows that go there are never dropped; "+
			"detach it, unless something else makes the partitions", existing.Table, partitions[i].Table))
	}
	foreign := slices.ContainsFunc(partitions, func(p Partition) bool { return !p.Ours && !p.Default })
	if settings := t.Settings.Partition; foreign && settings.Keep > 0 && !settings.Adopt {
		risks = append(risks, fmt.Sprintf("%s has partitions that georefresh did not make, which `keep` leaves alone; "+
			"set target.partition.adopt to have them dropped too", existing.Table))
	}
	return risks, err
}
