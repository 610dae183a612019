package rollup

import (
	"context"
	"fmt"
	"strings"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pg"
)

// Delta is the temporary table that has the old and the new version of the rows that were just written to
// a rollup with geometry. Its columns are as in georefresh_delta, with [Rollup.Values] as the values.
const Delta = "georefresh_rollup_delta"

const createDelta = `CREATE TEMPORARY TABLE IF NOT EXISTS ` + Delta + ` (
	op text NOT NULL, old_active boolean, old_vals text[], old_geom bytea, new_active boolean, new_vals text[], new_geom bytea
) ON COMMIT DELETE ROWS; DELETE FROM ` + Delta

// shown is a query of the table's rows for some groups, with their key, and their columns as c0, c1 and so on.
// groups has the columns of the groups' ledger.
func (r *Rollup) shown(groups string, extreme extreme) string {
	values, from, where := numbered("(s.key).g%d", len(r.Groups)), "("+groups+") s", "s.n > 0"
	key := "s.key"
	if len(r.Groups) == 0 { // as in SQL, a grand total has its row even if there is nothing to count
		key, from, where = "ROW()::"+r.keyType(), "(SELECT) one LEFT JOIN "+from+" ON s.n > 0", "true"
	}
	values = append(values, numbered("region.c%d", len(r.Carried))...)
	for _, m := range r.Measures {
		values = append(values, fmt.Sprintf("(%s)::%s", r.result(m, extreme), m.Type))
	}
	cell := 0
	if r.Settings.Regions != nil {
		cell, from = 1, from+" LEFT JOIN LATERAL (SELECT * FROM "+r.own("regions")+" WHERE key = (s.key).g0 LIMIT 1) region ON true"
	}
	if r.Settings.Grid != nil {
		values = append(values, cellShape(r.Settings.Grid, values[cell], values[cell+1]))
	} else if r.Geometry != nil {
		values = append(values, "region.geom")
	}
	return fmt.Sprintf("SELECT %s AS key, true AS there, %s FROM %s WHERE %s",
		key, pg.List(values, func(i int, value string) string { return fmt.Sprintf("%s AS c%d", value, i) }), from, where)
}

// fromLedger is the [extreme] that a ledger of values has at hand.
func (r *Rollup) fromLedger(function string, input int) string {
	order := "ASC"
	if function == config.Max {
		order = "DESC"
	}
	return fmt.Sprintf("(SELECT a%[1]d FROM %[2]s v WHERE v.id = s.id AND v.n > 0 ORDER BY a%[1]d %[3]s LIMIT 1)", input, r.valuesOf(input), order)
}

// stored is a query of the table's rows t, in the form of [Rollup.shown], and with their place as at.
func (r *Rollup) stored() string {
	return fmt.Sprintf("SELECT ROW(%s)::%s AS key, t.ctid AS at, %s FROM %s t",
		pg.List(r.Groups, func(_ int, c Column) string { return "t." + pg.Name(c.Name) }), r.keyType(),
		pg.List(r.Columns(), func(i int, c Column) string { return fmt.Sprintf("t.%s AS c%d", pg.Name(c.Name), i) }), r.Table.SQL())
}

// nulls is the SQL for which of the values of the group k are NULL, such as "010".
func (r *Rollup) nulls() string {
	return strings.Join(append([]string{"''::text"}, numbered("num_nulls((k.key).g%d)", len(r.Groups))...), " || ")
}

// storedAt is [Rollup.stored] for the groups in the relation keys. An index serves = and IS NULL,
// but not a test for either, so each pattern of NULLs among those groups gets a query of its own.
func (r *Rollup) storedAt(patterns []string) string {
	var queries []string
	for _, pattern := range patterns {
		same := "true"
		for i, c := range r.Groups {
			if pattern[i] == '1' {
				same += fmt.Sprintf(" AND t.%s IS NOT DISTINCT FROM NULL", pg.Name(c.Name))
			} else {
				same += fmt.Sprintf(" AND t.%s = (k.key).g%d", pg.Name(c.Name), i)
			}
		}
		queries = append(queries, fmt.Sprintf("SELECT t.* FROM keys k, LATERAL (%s WHERE %s LIMIT 1) t WHERE %s = %s", r.stored(), same, r.nulls(), pg.Literal(pattern)))
	}
	return strings.Join(queries, " UNION ALL ")
}

// texts is the SQL for the values of a row in the form of [Rollup.shown].
func (r *Rollup) texts(alias string) string {
	return "ARRAY[" + strings.Join(numbered(alias+".c%d::text", len(r.Values())), ", ") + "]"
}

func (r *Rollup) shape(alias string) string {
	return fmt.Sprintf("%s.c%d::bytea", alias, len(r.Values()))
}

// scope says which of the table's rows to publish.
type scope struct {
	// keys are the groups, or nil for all.
	keys []string
	// shapes is set where a group's geometry may have changed, which is costly to find out.
	shapes bool
	// anew is set where the table's columns are new, so that no earlier row compares with a later one.
	anew bool
}

// publish makes the user's table show the ledgers, and writes no row that is right already.
// Every write to that table is made here.
func (k Keeper) publish(ctx context.Context, r *Rollup, s scope) error {
	if !r.present { // the ledgers go on, and [Keeper.Tend] makes the table again
		return nil
	}
	groups, stored, with := "SELECT * FROM "+r.own("groups"), r.stored(), ""
	var args []any
	if s.keys != nil {
		keys := fmt.Sprintf("SELECT DISTINCT key::%s FROM unnest($1::text[]) key", r.keyType())
		patterns, err := pg.Values[string](ctx, k.Tx, "SELECT DISTINCT "+r.nulls()+" FROM ("+keys+") k", s.keys)
		if err != nil {
			return err
		}
		groups = "SELECT s.* FROM keys k, LATERAL (" + groups + " WHERE key = k.key LIMIT 1) s"
		stored, with, args = r.storedAt(patterns), "keys AS ("+keys+"), ", []any{s.keys}
	}
	noted := r.Geometry != nil && !s.anew
	if noted {
		if err := pg.ExecAll(ctx, k.Tx, createDelta); err != nil {
			return err
		}
	}
	var written int64
	statement := "WITH " + with + r.write(stored, r.shown(groups, r.fromLedger), s.shapes, noted) + " SELECT count(*) FROM changed"
	if err := k.Tx.QueryRow(ctx, statement, args...).Scan(&written); err != nil {
		return err
	}
	if r.Geometry == nil || written == 0 && !s.anew {
		return nil
	}
	return k.dirty(ctx, r, s.anew)
}

// write is the parts of a WITH that turn the stored rows into the shown ones. The one called changed has those that differ.
func (r *Rollup) write(stored, shown string, shapes, noted bool) string {
	columns, updated := r.Columns(), r.Values()
	differs := fmt.Sprintf("o.vals[%d:] <> n.vals[%[1]d:]", len(r.Groups)+1) // a group keeps the spelling that it has
	if r.Geometry != nil && shapes {
		differs, updated = differs+" OR "+r.shape("o")+" IS DISTINCT FROM "+r.shape("n"), columns
	}
	old := ""
	if noted {
		old = fmt.Sprintf(", o.vals AS old_vals, o.c%d AS old_geom", len(r.Values()))
	}
	sql := fmt.Sprintf(`shown AS MATERIALIZED (SELECT *, %[10]s AS vals FROM (%[3]s OFFSET 0) n),
		stored AS (SELECT *, %[9]s AS vals FROM (%[2]s) o OFFSET 0),
		changed AS MATERIALIZED (
			SELECT o.at, n.*%[5]s FROM stored o FULL JOIN shown n ON o.key = n.key WHERE o.at IS NULL OR n.there IS NULL OR %[4]s),
		deleted AS (DELETE FROM %[1]s WHERE ctid = ANY (ARRAY(SELECT at FROM changed WHERE there IS NULL))),
		updated AS (UPDATE %[1]s t SET %[6]s FROM changed n WHERE t.ctid = n.at AND n.there),
		inserted AS (INSERT INTO %[1]s (%[7]s) SELECT %[8]s FROM changed WHERE at IS NULL)`,
		r.Table.SQL(), stored, shown, differs, old,
		pg.List(updated[len(r.Groups):], func(i int, c Column) string { return fmt.Sprintf("%s = n.c%d", pg.Name(c.Name), len(r.Groups)+i) }),
		names(columns), strings.Join(numbered("c%d", len(columns)), ", "), r.texts("o"), r.texts("n"))
	if !noted {
		return sql
	}
	return sql + fmt.Sprintf(`, noted AS (INSERT INTO %s
		SELECT CASE WHEN at IS NULL THEN 'insert' WHEN there THEN 'update' ELSE 'delete' END,
			nullif(at IS NOT NULL, false), old_vals, old_geom::bytea, there, vals, %s
		FROM changed n)`, Delta, r.shape("n"))
}

func names(columns []Column) string {
	return pg.List(columns, func(_ int, c Column) string { return pg.Name(c.Name) })
}
