package gate

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/sqlc"
)

// aggregates has the SQL for a column's running total, for each type of gate that keeps one.
var aggregates = map[string]func(column string) string{
	config.GateSum:   func(column string) string { return "sum(" + finite(pg.Name(column)+"::text") + ")" },
	config.GateNulls: func(column string) string { return "sum(num_nulls(" + pg.Name(column) + "))" },
}

// Subtract takes a query's active rows out of the running totals, for a batch that has
// no delta and is not judged. The next batch would otherwise scan the layer for them.
func Subtract(ctx context.Context, b Batch, gates []config.Gate, batch int64, rows string) error {
	if len(gates) == 0 {
		return nil
	}
	m, err := recall(ctx, b)
	if err != nil {
		return err
	}
	totals := map[string]tally{}
	for _, g := range gates {
		total, kept := m.Totals[slot(g)]
		if !kept {
			continue
		}
		var gone tally
		query := fmt.Sprintf("SELECT coalesce(%s, 0)::text, count(*) FROM (%s) t", aggregates[g.Type](g.Column), rows)
		if err := b.Tx.QueryRow(ctx, query).Scan(exact{&gone.Amount}, &gone.Rows); err != nil {
			return err
		}
		totals[slot(g)] = total.minus(gone)
	}
	m.Totals, m.AsOf.Batch = totals, batch
	text, _ := json.Marshal(m) // plain data
	return sqlc.New(b.Tx).SetGateMemory(ctx, b.Pipeline.ID, text)
}
