package apply

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/gate"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/sqlc"
)

// Trial holds the rows of [sqlc.TrialRows] against the target, as Run does a
// stage. It takes no lock, and writes only temporary tables.
type Trial struct {
	Job
	// Backlog is the one that the rows belong to. The trial adds its deletes to it.
	// Without one, no hold is judged.
	Backlog *sqlc.Backlog
	// Review, if there is a backlog, adds up what the gates find. The rows pass as if they were approved.
	Review *gate.Review
	// Written, if set, reports the keys that an earlier trial found to need a write.
	// The target would have their rows by now.
	Written func(key string) bool
}

// Verdict is what applying the rows would come to.
type Verdict struct {
	Counts sqlc.TallyRow
	// Rows has each key with its op, as sqlc/delta.sql lists them.
	Rows []sqlc.OutcomesRow
	// Growth is the change in the number of active rows.
	Growth int64
	// Held is set if the batch would be held. The rest is then what an approval would let through.
	Held *HeldError
}

// Run judges the rows. It leaves tx read-only.
func (t Trial) Run(ctx context.Context, tx pgx.Tx) (v Verdict, err error) {
	b := &batch{Job: t.Job, tx: tx, q: sqlc.New(tx), trial: true, review: t.Review}
	if t.Backlog != nil {
		b.backlog = *t.Backlog
	}
	if err := b.createStandIn(ctx); err != nil {
		return v, err
	}
	rollups, err := b.planRollups(ctx)
	if err != nil {
		return v, err
	}
	if err := pg.ExecAll(ctx, tx, sqlc.CreateDelta, "SET TRANSACTION READ ONLY"); err != nil {
		return v, err
	}
	if err := b.fillDelta(ctx, sqlc.TrialRows, []int32{}); err != nil {
		return v, err
	}
	for _, leave := range []step{keepFirstRows, leaveExpired} {
		if err := leave(ctx, b); err != nil {
			return v, err
		}
	}
	if err := t.passOverWritten(ctx, b); err != nil {
		return v, err
	}
	if err := judgeArrivals(ctx, b); err != nil {
		return v, err
	}
	if v.Held, err = t.judgeHold(ctx, b); err != nil {
		return v, err
	}
	if err := b.screen(ctx, rollups); err != nil {
		return v, err
	}
	write := writeStandIn
	if t.Backlog != nil {
		write = gated(write)
	}
	if err := write(ctx, b); err != nil {
		return v, err
	}
	if _, err := b.draftLetters(ctx); err != nil {
		return v, err
	}
	if v.Counts, err = b.tally(ctx); err != nil {
		return v, err
	}
	totals, err := b.q.TotalsChange(ctx)
	if err != nil {
		return v, err
	}
	v.Growth = totals.ActiveRows
	v.Rows, err = b.q.Outcomes(ctx)
	return v, err
}

// Shapes returns a query of the shapes that would go to the outbox, for Run's transaction.
func (t Trial) Shapes() (query string, args []any) { return shapesSQL, []any{t.carried()} }

func (t Trial) passOverWritten(ctx context.Context, b *batch) error {
	if t.Written == nil {
		return nil
	}
	keys, err := b.q.DeltaKeys(ctx)
	if keys = slices.DeleteFunc(keys, func(key string) bool { return !t.Written(key) }); err != nil || len(keys) == 0 {
		return err
	}
	return b.q.MarkSame(ctx, keys)
}

func (t Trial) judgeHold(ctx context.Context, b *batch) (*HeldError, error) {
	if t.Backlog == nil || b.backlog.Kind == sqlc.KindQueue || b.expiring() {
		return nil, nil
	}
	deletes, err := b.countDeletes(ctx)
	if err != nil {
		return nil, err
	}
	t.Backlog.Deleted += deletes
	_, err = b.judgeDeletes(ctx, deletes)
	if held, is := errors.AsType[*HeldError](err); is {
		return held, nil
	}
	return nil, err
}

// createStandIn makes the table that finds the rows which the target would refuse.
func (b *batch) createStandIn(ctx context.Context) error {
	create, err := b.Target.CreateStandIn(ctx, b.tx)
	if err != nil {
		return err
	}
	if gate.NeedIndex(b.Config.Gates) {
		create = append(create, b.Target.IndexStandIn())
	}
	return pg.ExecAll(ctx, b.tx, create...)
}

func writeStandIn(ctx context.Context, b *batch) error {
	rows, err := b.q.RowsToWrite(ctx)
	if err != nil {
		return err
	}
	standIn := b.Target.StandIn()
	refusals, err := pg.Isolate(ctx, b.tx, slices.Concat(rows.Updates, rows.Inserts), standIn.Insert(), b.Key)
	if err != nil {
		return err
	}
	for i, r := range refusals { // word for word as the target's, or a letter on file would look new
		refusals[i].Err = errors.New(strings.ReplaceAll(r.Reason(), standIn.Layout.Target.Name, b.Target.Layout.Target.Name))
	}
	return b.refuse(ctx, "dead", refusals)
}
