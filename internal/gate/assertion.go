package gate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/georefresh/georefresh/internal/pg"
)

// maxFaults is the most rows that are read of a query's result.
const maxFaults = 1_000_000

// assertion runs the user's query, which returns what is wrong: any row, or in a single boolean column, any false.
// If those are all rows of the batch, by their keys, then they are to blame. Otherwise the batch as a whole is.
func assertion(ctx context.Context, p *probe) ([]claim, error) {
	if p.growth.Written == 0 {
		return nil, nil
	}
	query := p.within(p.after())
	columns, err := describe(ctx, p.Tx, query)
	if err != nil {
		return nil, err
	}
	key, wrong := "NULL::text", "true"
	if len(columns) == 1 && columns[0].DataTypeOID == pgtype.BoolOID {
		wrong = "NOT q." + pg.Name(columns[0].Name)
	} else if names(columns, p.Target.Layout.Key) {
		key = p.Target.Layout.Key.Text("q")
	}

	var faults, strangers int64
	var example string
	var culprits []int32
	err = p.Tx.QueryRow(ctx, fmt.Sprintf(`
		SELECT count(*), count(*) - count(d.n), coalesce(min(f.shown), ''), coalesce(array_agg(d.n) FILTER (WHERE d.n IS NOT NULL), '{}')
		FROM (SELECT %s AS key, left(ROW(q.*)::text, 100) AS shown FROM %s q WHERE %s LIMIT %d) f
		LEFT JOIN georefresh_delta d ON d.key = f.key AND d.%s`, key, query, wrong, maxFaults, written),
		pgx.QueryExecModeDescribeExec).Scan(&faults, &strangers, &example, &culprits)
	if err != nil || faults == 0 {
		return nil, err
	}
	c := claim{says: "the assertion fails", culprits: numbered(culprits)}
	if strangers > 0 {
		c.culprits, c.amount, c.limit = written, whole(faults), whole(0)
		if wrong == "true" {
			c.says = fmt.Sprintf("the assertion returns %s, such as %s", rows(faults), example)
		}
	}
	return []claim{c}, nil
}

// within returns the gate's query as a subquery, with the relations that it may name.
func (p *probe) within(layer string) string {
	return fmt.Sprintf("(WITH old_rows AS MATERIALIZED (%s), new_rows AS MATERIALIZED (%s), target AS NOT MATERIALIZED (%s) SELECT * FROM %s q)",
		p.Target.OldRows(), p.Target.NewRows(), layer, pg.Expression(strings.TrimRight(p.Query, "; \t\r\n")))
}

// describe returns a subquery's columns. They are asked for each time, since the tables that it reads are the user's to alter.
func describe(ctx context.Context, tx pgx.Tx, query string) ([]pgconn.FieldDescription, error) {
	result, err := tx.Query(ctx, "SELECT * FROM "+query+" q LIMIT 0", pgx.QueryExecModeExec)
	if err != nil {
		return nil, err
	}
	columns := slices.Clone(result.FieldDescriptions())
	result.Close()
	return columns, result.Err()
}

// names reports whether there is just one column for each part of a key.
func names(columns []pgconn.FieldDescription, key pg.Key) bool {
	count := map[string]int{}
	for _, c := range columns {
		count[c.Name]++
	}
	return !slices.ContainsFunc(key, func(c pg.Column) bool { return count[c.Name] != 1 })
}
