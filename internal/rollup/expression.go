package rollup

import (
	"context"
	"regexp"
	"strings"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
)

// trialView is made of an expression for a moment, so that PostgreSQL says what it makes of it.
const trialView = "pg_temp.georefresh_expression"

// typeOf returns the type of some SQL over the target's rows. examine, if set, may look at the [trialView].
func (k Keeper) typeOf(ctx context.Context, r *Rollup, sql, order string, examine func() error) (Column, error) {
	l := k.Target.Layout
	if err := pg.ExecAll(ctx, k.Tx, "CREATE VIEW "+trialView+" AS SELECT "+pg.Expression(sql)+" AS value FROM "+r.scope(l, noRows(l))+order); err != nil {
		return Column{}, err
	}
	columns, err := k.columnsOf(ctx, trialView)
	if err == nil && examine != nil {
		err = examine()
	}
	if err != nil {
		return Column{}, err
	}
	return columns[0], pg.ExecAll(ctx, k.Tx, "DROP VIEW "+trialView)
}

// columnsOf describes a relation's columns by their names, types and collations. One that is missing has none.
func (k Keeper) columnsOf(ctx context.Context, relation string) ([]Column, error) {
	var oid uint32
	var collations map[string]string
	err := k.Tx.QueryRow(ctx, `
		SELECT coalesce(to_regclass($1)::oid, 0), jsonb_object_agg(attname, format('%I.%I', n.nspname, c.collname))
		FROM pg_attribute a JOIN pg_collation c ON c.oid = a.attcollation JOIN pg_namespace n ON n.oid = c.collnamespace
		WHERE a.attrelid = to_regclass($1) AND c.collname <> 'default'`, relation).Scan(&oid, &collations)
	if err != nil {
		return nil, err
	}
	found, err := pg.Columns(ctx, k.Tx, oid)
	columns := make([]Column, len(found))
	for i, c := range found {
		columns[i] = column(c.Name, c.Type, c.Bare)
		columns[i].Collation = collations[c.Name]
	}
	return columns, err
}

// unsteadyNodes are the parts of a parse tree whose value does not follow from one row.
var unsteadyNodes = []struct{ mark, does string }{
	{"{SQLVALUEFUNCTION ", "depends on the time or the session"},
	{"{SUBLINK ", "has a subquery"},
	{"{AGGREF ", "has an aggregate where one row's value belongs"},
	{"{WINDOWFUNC ", "has a window function"},
	{":funcretset true", "gives several values for one row"},
}

// settled matches the built-in functions that are STABLE only since they heed settings, which [pg.TextSettings] fixes.
const settled = `^(date|time|timetz|timestamp|timestamptz|timezone|extract|date_(part|trunc|add|subtract)|make_timestamptz|overlaps` +
	`|\w*timestamptz_\w+|\w+_timestamptz|to_(char|date|number|timestamp|jsonb?)|jsonb?_build_\w+|numeric|money` +
	`|concat|concat_ws|format|textanycat|anytextcat|array_to_string|quote_\w+|length|convert\w*)$`

// clockWords are the literals that PostgreSQL turns into a time as it reads a statement.
var clockWords = regexp.MustCompile(`(?i)'\s*(now|today|tomorrow|yesterday)\b`)

// steady is typeOf for SQL that must give the same for a row when that goes as it did when it came.
func (k Keeper) steady(ctx context.Context, r *Rollup, sql, order string) (Column, error) {
	refuse := func(does string) error {
		return fault.Permanentf("use only the row's own columns and IMMUTABLE functions, or compute it under transform.expressions",
			"its SQL %s, so a row could not be taken out of the totals as it was put in", does)
	}
	return k.typeOf(ctx, r, sql, order, func() error {
		var tree, text string
		var functions []string
		err := k.Tx.QueryRow(ctx, `
			SELECT ev_action::text, pg_get_viewdef(ev_class), ARRAY(
				SELECT DISTINCT proname::text FROM regexp_matches(ev_action::text, ':(?:op)?funcid (\d+)', 'g') m JOIN pg_proc p ON p.oid = m[1]::oid
				WHERE provolatile <> 'i' AND NOT (provolatile = 's' AND pronamespace = 'pg_catalog'::regnamespace AND proname ~ $2))
			FROM pg_rewrite WHERE ev_class = to_regclass($1)`, trialView, settled).Scan(&tree, &text, &functions)
		if err != nil {
			return err
		}
		for _, node := range unsteadyNodes {
			if strings.Contains(tree, node.mark) {
				return refuse(node.does)
			}
		}
		if len(functions) > 0 {
			return refuse("calls " + functions[0] + "(), whose result may change")
		}
		if len(clockWords.FindAllString(text, -1)) < len(clockWords.FindAllString(sql, -1)) {
			return refuse("depends on the time")
		}
		return nil
	})
}
