package rollup

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
)

// scope is the FROM item that the user's SQL sees: some rows, with the target's columns and nothing else.
func (r *Rollup) scope(l *layout.Layout, rows string) string {
	columns := pg.List(l.Columns(), func(_ int, f layout.Field) string {
		return pg.Name(f.Name) + collate(r.Collations[f.Name]) + " AS " + pg.Name(f.Name)
	})
	return fmt.Sprintf("(SELECT %s FROM (%s) given) %s", columns, rows, pg.Name(l.Target.Name))
}

// noRows is a query with the target's columns that needs no target.
func noRows(l *layout.Layout) string {
	return "SELECT " + pg.List(l.Columns(), func(_ int, f layout.Field) string { return "NULL::" + f.Type + " AS " + pg.Name(f.Name) }) + " LIMIT 0"
}

// evaluated lists the user's SQL: the groups' as e0, e1 and so on, and then the inputs.
func (r *Rollup) evaluated() (columns []string) {
	for i, sql := range r.Expressions {
		columns = append(columns, fmt.Sprintf("%s AS e%d", pg.Expression(sql), i))
	}
	for i, in := range r.Inputs {
		columns = append(columns, fmt.Sprintf("%s AS a%d", pg.Expression(in.SQL), i))
	}
	return columns
}

// facts is a query of the facts of some rows, with the columns sign, key and the inputs.
func (r *Rollup) facts(l *layout.Layout, rows string, sign int) string {
	return r.factsIn(l, rows, sign, r.regionOf("f.point"), r.keyType())
}

// factsIn is facts with the SQL for the region of the fact f, and the type of its key.
func (r *Rollup) factsIn(l *layout.Layout, rows string, sign int, region, keyType string) string {
	columns, joins := r.evaluated(), ""
	var groups []string
	if r.Geometry != nil {
		columns = append(columns, point(l)+" AS point")
	}
	if r.Settings.Regions != nil {
		groups = append(groups, region)
	}
	if grid := r.Settings.Grid; grid != nil {
		groups, joins = append(groups, "cell.i", "cell.j"), ", LATERAL ("+cellOf(grid, "f.point")+") cell"
	}
	return fmt.Sprintf("SELECT %d AS sign, ROW(%s)::%s AS key, %s FROM (SELECT %s FROM %s OFFSET 0) f%s WHERE %s",
		sign, strings.Join(append(groups, numbered("e%d", len(r.Expressions))...), ", "), keyType,
		strings.Join(numbered("a%d", len(r.Inputs)), ", "), strings.Join(columns, ", "), r.scope(l, rows), joins, r.fits())
}

// fits is the SQL that fails for a fact which is too long for the ledgers.
func (r *Rollup) fits() string {
	short := func(c Column) bool {
		return c.IsInteger() || strings.HasPrefix(c.Bare, "time") || slices.Contains([]string{float4, float8, interval, "date", "boolean", "uuid"}, c.Bare)
	}
	group, values := "0", "0"
	for i, c := range r.Groups[len(r.Groups)-len(r.Expressions):] {
		if !short(c) {
			group += fmt.Sprintf(" + coalesce(octet_length(e%d::text), 0)", i)
		}
	}
	for i, in := range r.Inputs {
		if !short(in.Column) {
			values += fmt.Sprintf(", octet_length(a%d::text)", i)
		}
	}
	return fmt.Sprintf("georefresh.rollup_fits(%s + greatest(%s))", group, values)
}

// probe is a query that fails where the facts of a query do.
func probe(facts string) string {
	return "SELECT sum(pg_column_size(f)) FROM (" + facts + " OFFSET 0) f"
}

// sieve narrows a query of rows down to those that have a fact.
type sieve func(rows string) string

// sifted runs work on all rows, and if one of them has no fact, again without those. Apply lets no such
// row in, but it may be older than the rollup, or somebody else's. It is then left out both as it is
// counted and as it goes. If that was needed, sifted says why the first of them failed.
func (k Keeper) sifted(ctx context.Context, r *Rollup, work func(sieve) error) (why string, err error) {
	err = k.attempt(ctx, func() error { return work(func(rows string) string { return rows }) })
	if !fault.OfRow(err) {
		return "", err
	}
	why = pg.Refusal{Err: err}.Reason()
	const row, hasFact = "pg_temp.georefresh_rollup_row", "pg_temp.georefresh_has_fact"
	body := fmt.Sprintf(`DECLARE georefresh_size bigint; BEGIN georefresh_size := (%s); RETURN true;
		EXCEPTION WHEN insufficient_resources OR transaction_rollback OR operator_intervention OR system_error
			OR object_not_in_prerequisite_state OR syntax_error_or_access_rule_violation THEN RAISE;
		WHEN OTHERS THEN RETURN false; END`,
		probe(r.facts(k.Target.Layout, "SELECT ($1).*", 1)))
	err = pg.ExecAll(ctx, k.Tx, "CREATE VIEW "+row+" AS "+noRows(k.Target.Layout),
		fmt.Sprintf("CREATE FUNCTION %s(%s) RETURNS boolean LANGUAGE plpgsql STABLE AS %s", hasFact, row, pg.Literal("#variable_conflict use_column\n"+body)))
	if err != nil {
		return "", err
	}
	err = work(func(rows string) string {
		return fmt.Sprintf("SELECT * FROM (%s OFFSET 0) t WHERE %s(ROW(t.*)::%s) OFFSET 0", rows, hasFact, row)
	})
	if err != nil {
		return "", err
	}
	return why, pg.ExecAll(ctx, k.Tx, "DROP FUNCTION "+hasFact, "DROP VIEW "+row)
}

// attempt runs work, whose failure leaves no trace and the transaction usable.
func (k Keeper) attempt(ctx context.Context, work func() error) error {
	if err := pg.ExecAll(ctx, k.Tx, "SAVEPOINT rollup"); err != nil {
		return err
	}
	failure := work()
	if failure == nil {
		return pg.ExecAll(ctx, k.Tx, "RELEASE rollup")
	}
	if err := pg.ExecAll(ctx, k.Tx, "ROLLBACK TO rollup; RELEASE rollup"); err != nil {
		return fmt.Errorf("%w, after: %s", err, failure.Error())
	}
	return failure
}
