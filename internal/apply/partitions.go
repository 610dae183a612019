package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/period"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/target"
)

// homelessError has the times of a batch's new rows, of which some have no partition.
type homelessError struct{ times []time.Time }

func (*homelessError) Error() string { return "the target lacks a partition that the batch needs" }

// needPartitions ends the transaction unless each new row has its partition, or can get none.
func needPartitions(ctx context.Context, b *batch) error {
	if !b.Target.Partitioned() {
		return nil
	}
	times, err := b.Target.Times(ctx, b.tx, "SELECT key FROM georefresh_delta WHERE op = 'insert' AND old_active IS NULL")
	if err != nil {
		return err
	}
	times = slices.DeleteFunc(times, func(at time.Time) bool { return !target.Dated.Holds(at) })
	due, refused, err := b.Target.Missing(ctx, b.tx, times)
	if len(due) > 0 {
		return &homelessError{times}
	} else if err != nil || len(refused) == 0 {
		return err
	}
	return b.refusePeriods(ctx, refused)
}

// refusePeriods makes dead letters of the new rows in some periods.
func (b *batch) refusePeriods(ctx context.Context, periods []period.Span) error {
	var from, to []time.Time
	for _, p := range periods {
		from, to = append(from, p.From), append(to, p.To)
	}
	_, err := b.tx.Exec(ctx, `
		UPDATE georefresh_delta SET op = 'dead', reason = $1
		WHERE CASE WHEN op = 'insert' AND old_active IS NULL THEN `+b.Target.TimeOfKey("key")+` <@ (
			SELECT range_agg(tstzrange(f, t)) FROM unnest($2::timestamptz[], $3::timestamptz[]) p(f, t)) END`,
		fmt.Sprintf("its %q needs a new partition, and the target has the most that it may, %d; correct the date, or set target.partition.keep",
			b.Target.Settings.TimeColumn, config.MaxPartitions), from, to)
	return err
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
