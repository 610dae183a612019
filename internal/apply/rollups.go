package apply

import (
	"context"
	"errors"
	"slices"

	"github.com/georefresh/georefresh/internal/rollup"
)

func (b *batch) keeper() rollup.Keeper {
	return rollup.Keeper{Tx: b.tx, Pipeline: b.Pipeline, Target: b.Target, File: b.Config, Run: b.RunID}
}

// screenRows makes a dead letter of each row for which a rollup's SQL fails.
// A rollback restores such a row all the same, and the rollup leaves it out.
func screenRows(ctx context.Context, b *batch) error {
	if b.rollingBack() {
		return nil
	}
	rollups, err := rollup.Load(ctx, b.tx, b.Pipeline)
	if err != nil {
		return err
	}
	return b.screen(ctx, rollups)
}

func (b *batch) screen(ctx context.Context, rollups []*rollup.Rollup) error {
	for _, r := range rollups {
		rows, err := b.q.RowsToWrite(ctx)
		if err != nil {
			return err
		}
		refused, reasons, err := b.keeper().Screen(ctx, r, b.Target.NewRowsAmong("$1"), slices.Concat(rows.Updates, rows.Inserts))
		if err == nil && len(refused) > 0 {
			err = b.q.Refuse(ctx, "dead", refused, reasons)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// planRollups gives a trial the file's rollups, which the run that it stands for would adopt first.
func (b *batch) planRollups(ctx context.Context) (rollups []*rollup.Rollup, err error) {
	for _, settings := range b.Config.Rollups {
		r, err := b.keeper().Plan(ctx, settings)
		if _, waits := errors.AsType[*rollup.MissingRegionsError](err); waits {
			continue
		} else if err != nil {
			return nil, err
		}
		rollups = append(rollups, r)
	}
	return rollups, nil
}

// keepRollups comes after record, whose lock has the ranges of a first load take turns.
func keepRollups(ctx context.Context, b *batch) error {
	return b.keeper().Keep(ctx, b.Target.OldRows(), b.Target.NewRows())
}
