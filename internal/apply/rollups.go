package apply

import (
	"context"
	"slices"

	"github.com/georefresh/georefresh/internal/rollup"
)

func (b *batch) keeper() rollup.Keeper {
	return rollup.Keeper{Tx: b.tx, Pipeline: b.Pipeline, Target: b.Target}
}

// screenRows makes a dead letter of each row for which a rollup's SQL fails.
func screenRows(ctx context.Context, b *batch) error {
	if b.Pipeline.Rollups == nil {
		return nil
	}
	rows, err := b.q.RowsToWrite(ctx)
	if err != nil {
		return err
	}
	refused, reasons, err := b.keeper().Screen(ctx, b.Target.NewRowsAmong("$1"), slices.Concat(rows.Updates, rows.Inserts))
	if err != nil || len(refused) == 0 {
		return err
	}
	return b.q.Refuse(ctx, "dead", refused, reasons)
}

// keepRollups comes after record, whose lock has the ranges of a first load take turns.
func keepRollups(ctx context.Context, b *batch) error {
	return b.keeper().Keep(ctx, b.Target.OldRows(), b.Target.NewRows())
}
