package rollup

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/georefresh/georefresh/internal/pg"
)

// ledger is a table of exact sums over facts. The first counter, n, is the number of those.
type ledger struct {
	table    string
	keys     []string // columns of the facts
	types    []string // of the keys
	where    string   // which facts it takes
	counters []counter
}

// ledgers returns the ledger of the groups, and then one for each ranked input. That has how often each
// value is in each group, so its index gives the next maximum when one goes.
func (r *Rollup) ledgers() []ledger {
	all := []ledger{{table: r.own("groups"), keys: []string{"key"}, types: []string{r.keyType()}, where: "true", counters: []counter{{"n", "1"}}}}
	for i, in := range r.Inputs {
		all[0].counters = append(all[0].counters, in.counters(i)...)
		if value := fmt.Sprintf("a%d", i); in.Ranked {
			all = append(all, ledger{
				table: r.valuesOf(i), keys: []string{"key", value}, types: []string{r.keyType(), in.definition()},
				where: "num_nonnulls(" + value + ") = 1", counters: []counter{{"n", "1"}},
			})
		}
	}
	return all
}

func (r *Rollup) valuesOf(input int) string { return r.own(fmt.Sprintf("values%d", input)) }

func (l ledger) keyList() string { return strings.Join(l.keys, ", ") }

// each lists a format for each counter, which is given its name and what a fact adds.
func (l ledger) each(format string) string {
	return pg.List(l.counters, func(_ int, c counter) string { return fmt.Sprintf(format, c.name, c.adds) })
}

// nonzero is the SQL for "one of the counters, in a format, is not 0".
func (l ledger) nonzero(format string) string { return "0 <> ANY (ARRAY[" + l.each(format) + "])" }

// createLedgers returns the statements that make them, empty.
func (r *Rollup) createLedgers() []string {
	statements := []string{fmt.Sprintf("CREATE TYPE %s AS (%s)", r.keyType(),
		pg.List(r.Groups, func(i int, c Column) string { return fmt.Sprintf("g%d %s", i, c.definition()) }))}
	for _, l := range r.ledgers() {
		keys := pg.List(l.keys, func(i int, key string) string { return key + " " + l.types[i] })
		statements = append(statements, fmt.Sprintf("CREATE TABLE %s (%s, %s, PRIMARY KEY (%s)) WITH (fillfactor = 80)",
			l.table, keys, l.each("%[1]s numeric NOT NULL"), l.keyList()))
	}
	return statements
}

// ownTables lists all the rollup's tables in the state schema.
func (r *Rollup) ownTables() (tables []string) {
	for _, l := range r.ledgers() {
		tables = append(tables, l.table)
	}
	if r.Settings.Regions != nil {
		tables = append(tables, r.own("regions"), r.own("pieces"))
	}
	return tables
}

func (r *Rollup) dropOwn() []string {
	return []string{"DROP TABLE IF EXISTS " + strings.Join(r.ownTables(), ", "), "DROP TYPE IF EXISTS " + r.keyType()}
}

// net is a query of what the relation facts adds to the ledger. With whole, those are
// all the facts that there are, and the query gives what the ledger is short of them.
func (l ledger) net(whole bool) string {
	sums := fmt.Sprintf("SELECT %s, %s FROM facts WHERE %s GROUP BY %[1]s", l.keyList(), l.each("sum(sign * %[2]s) AS %[1]s"), l.where)
	if whole {
		sums = fmt.Sprintf("SELECT %[1]s, %[2]s FROM (%[3]s UNION ALL SELECT %[1]s, %[4]s FROM %[5]s) both_sides GROUP BY %[1]s",
			l.keyList(), l.each("sum(%[1]s) AS %[1]s"), sums, l.each("-%[1]s"), l.table)
	}
	return "SELECT * FROM (" + sums + ") sums WHERE " + l.nonzero("%[1]s")
}

// post is the parts of a WITH that add to the ledger. The one called name has the rows as they become.
func (l ledger) post(name string, whole bool) string {
	same := pg.List(l.keys, func(_ int, key string) string { return "net." + key })
	return fmt.Sprintf(`%[1]s AS MATERIALIZED (
			SELECT was.ctid AS at, %[5]s, %[6]s FROM (%[4]s) net
			LEFT JOIN LATERAL (SELECT ctid, * FROM %[2]s WHERE (%[3]s) = (%[5]s) LIMIT 1) was ON true),
		%[1]s_gone AS (DELETE FROM %[2]s WHERE ctid = ANY (ARRAY(SELECT at FROM %[1]s WHERE NOT %[7]s))),
		%[1]s_kept AS (INSERT INTO %[2]s SELECT %[3]s, %[8]s FROM %[1]s WHERE %[7]s ON CONFLICT (%[3]s) DO UPDATE SET %[9]s)`,
		name, l.table, l.keyList(), l.net(whole), same, l.each("trim_scale(net.%[1]s + coalesce(was.%[1]s, 0)) AS %[1]s"),
		l.nonzero("%[1]s"), l.each("%[1]s"), l.each("%[1]s = excluded.%[1]s"))
}

// posted is what posting some facts has changed.
type posted struct {
	// keys are the groups, each as its text. They are left out where all facts were posted.
	keys []string
	// miscounted is set if a ledger has come to hold what no rows add up to.
	miscounted bool
}

// post adds a query of facts to the ledgers. With whole, it makes them equal to those facts instead.
func (k Keeper) post(ctx context.Context, r *Rollup, facts string, whole bool) (p posted, err error) {
	parts := []string{"facts AS MATERIALIZED (" + facts + ")"}
	var changes []string
	for i, l := range r.ledgers() {
		name := fmt.Sprintf("ledger%d", i)
		parts = append(parts, l.post(name, whole))
		changes = append(changes, fmt.Sprintf("SELECT key, n <= 0 AND %s AS odd FROM %s", l.nonzero("%[1]s"), name))
	}
	err = k.Tx.QueryRow(ctx, fmt.Sprintf(`WITH %s
		SELECT array_agg(key::text) FILTER (WHERE NOT $1), bool_or(odd) IS TRUE FROM (SELECT key, bool_or(odd) AS odd FROM (%s) c GROUP BY key) c`,
		strings.Join(parts, ",\n"), strings.Join(changes, " UNION ALL ")), whole).Scan(&p.keys, &p.miscounted)
	return p, err
}

// hasLedgers reports whether none of the rollup's own tables has been dropped.
func (k Keeper) hasLedgers(ctx context.Context, r *Rollup) (bool, error) {
	found, err := pg.Values[bool](ctx, k.Tx, "SELECT to_regclass(name) IS NOT NULL FROM unnest($1::text[]) name", r.ownTables())
	return !slices.Contains(found, false), err
}
