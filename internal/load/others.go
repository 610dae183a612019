package load

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/source"
)

// othersBytes bounds the memory for the rows that are not plain. They are read and then staged on one
// connection: a second one could queue behind an ALTER TABLE of the source that waits for the first.
const othersBytes = 4 << 20

// stageOthers stages the rows that are not plain, for the rest of Apply to deal with.
func (l loader) stageOthers(ctx context.Context, tx pgx.Tx, keys []string) error {
	// A unique index does not cover the tables that inherit from the source.
	if absent, err := l.Target.Inactive(ctx, tx, keys); err != nil {
		return err
	} else if len(absent) < len(keys) {
		return decline("the target has one of its keys already")
	}
	var rows []source.Row
	size := 0
	err := l.local.ReadIn(ctx, tx, source.Selection{Keys: keys}, func(row source.Row) error {
		if row.Values == nil {
			return decline("a row has gone meanwhile")
		}
		kept, bytes := row.Clone()
		if rows, size = append(rows, kept), size+bytes; size > othersBytes {
			return decline("too much of it is not plain")
		}
		return nil
	})
	if err != nil {
		return err
	}
	return l.StageIn(ctx, tx, l.stage, rows)
}
