package apply

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/target"
)

// homelessError has the times of a batch's new rows, of which some have no partition.
type homelessError struct{ times []time.Time }

func (*homelessError) Error() string { return "the target lacks a partition that the batch needs" }

// needPartitions ends the transaction unless each new row has its partition.
func needPartitions(ctx context.Context, b *batch) error {
	if !b.Target.Partitioned() {
		return nil
	}
	times, err := b.Target.Times(ctx, b.tx, "SELECT key FROM georefresh_delta WHERE op = 'insert' AND old_active IS NULL")
	if err != nil {
		return err
	}
	times = slices.DeleteFunc(times, func(at time.Time) bool { return !target.Dated.Holds(at) })
	if lacks, err := b.Target.Lacks(ctx, b.tx, times); err != nil || !lacks {
		return err
	}
	return &homelessError{times}
}

// commit runs a batch's transaction, and once more if it needs partitions. Those are made in between: the
// lock that it takes would otherwise last as long as the batch, and the ranges of a first load would take turns.
func (j Job) commit(ctx context.Context, transaction func(pgx.Tx) error) error {
	err := pg.Write(ctx, j.DB, transaction)
	homeless, is := errors.AsType[*homelessError](err)
	if !is {
		return err
	}
	if err := j.Target.MakePartitions(ctx, j.DB, homeless.times); err != nil {
		return err
	}
	return pg.Write(ctx, j.DB, transaction)
}
