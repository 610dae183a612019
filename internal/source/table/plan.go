package table

import (
	"context"
	"regexp"
	"slices"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
)

// AnyValues is the SQL for a text[] that the planner cannot see into.
const AnyValues = "ARRAY(SELECT NULL::text)"

// step is a node of a query's plan.
type step struct {
	Type      string  `json:"Node Type"`
	Cost      float64 `json:"Total Cost"`
	Schema    string  `json:"Schema"`
	Relation  string  `json:"Relation Name"`
	Condition string  `json:"Index Cond"`
	Steps     []step  `json:"Plans"`
}

func plan(ctx context.Context, tx pgx.Tx, query string, args ...any) (step, error) {
	var plans []struct{ Plan step }
	if err := tx.QueryRow(ctx, "EXPLAIN (FORMAT JSON, VERBOSE) "+query, args...).Scan(&plans); err != nil {
		return step{}, err
	}
	return plans[0].Plan, nil
}

// idle matches an index condition that narrows nothing: none, or the one that a plan for min or max adds.
var idle = regexp.MustCompile(`^(\([^()]+ IS NOT NULL\))?$`)

// scans adds the tables that the step reads from end to end.
func (s step) scans(tables []string) []string {
	name := config.Table{Schema: s.Schema, Name: s.Relation}.String()
	whole := s.Type == "Seq Scan" || (s.Type == "Index Scan" || s.Type == "Index Only Scan") && idle.MatchString(s.Condition)
	if whole && !slices.Contains(tables, name) {
		tables = append(tables, name)
	}
	for _, inner := range s.Steps {
		tables = inner.scans(tables)
	}
	return tables
}

// Scans names the tables that a query would scan even if they were large, for want
// of an index that serves it. It has nothing to say where the role lacks a right.
func (t *Table) Scans(ctx context.Context, query string) (tables []string, err error) {
	err = pg.Read(ctx, t.DB, func(tx pgx.Tx) error {
		if err := pg.ExecAll(ctx, tx, "SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off; SET LOCAL enable_material = off"); err != nil {
			return err
		}
		top, err := plan(ctx, tx, query)
		tables = top.scans(nil)
		return err
	})
	if fault.Code(err) == pgerrcode.InsufficientPrivilege {
		return nil, nil
	}
	return tables, err
}
