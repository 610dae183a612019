// Package gate judges a batch by a pipeline's quality gates, before it commits.
//
// Each type of gate is a file with one function, which reads georefresh_delta and
// makes claims. A [Review] weighs those against what an operator has decided, and
// adds up the batches of one change.
package gate

import (
	"context"
	"fmt"
	"math/big"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/target"
	"github.com/georefresh/georefresh/sqlc"
)

// kinds has each type of gate. A new one is a file, a line here, and its keys in the package config.
var kinds = map[string]struct {
	read func(context.Context, *probe) ([]claim, error)
	// compares is set where it needs a layer to compare with, which a first load lacks.
	compares bool
	// totals is set where it must see every batch, also one that it may not stop.
	totals bool
}{
	config.GateDeletes:     {read: deletes, compares: true},
	config.GateDeadLetters: {read: deadLetters},
	config.GateSum:         {read: sum, compares: true, totals: true},
	config.GateNulls:       {read: nulls, compares: true, totals: true},
	config.GateExtent:      {read: extent},
	config.GateOverlaps:    {read: overlaps},
	config.GateSQL:         {read: assertion},
}

// Batch is what the gates are shown: a delta that has been written, and not committed.
type Batch struct {
	Tx       pgx.Tx
	Target   *target.Table
	Pipeline sqlc.Pipeline // as it was before the batch
	Backlog  sqlc.Backlog
	Run      string
	// Following is set in a following run, whose backlogs are too small to judge one by one.
	Following bool
	// Rereading is set if the batch may have rows that nobody has changed.
	Rereading bool
	// Trial is set if the rows were written to the target's stand-in.
	Trial bool
}

// after is a query of the layer as the batch would leave it.
func (b Batch) after() string {
	if b.Trial {
		return b.Target.ActiveRowsOnTrial()
	}
	return b.Target.ActiveRows()
}

// Conditions on a row of the delta.
const (
	written = "op IN ('insert', 'update', 'delete')"
	moved   = written + " AND new_active AND (old_active IS NOT TRUE OR old_geom IS DISTINCT FROM new_geom)"
)

// claim is something that a gate has against a batch.
type claim struct {
	says string
	// culprits is the condition on the delta for the rows that are to blame.
	culprits string
	// amount passes while it is within limit, on either side of 0. With no amount, any culprit is one too many.
	amount, limit *big.Rat
	// stays is set where the amount is the same without the culprits.
	stays bool
}

// numbered is the condition for some rows of the delta.
func numbered(rows []int32) string {
	list := []byte{}
	for i, n := range rows {
		if i > 0 {
			list = append(list, ',')
		}
		list = fmt.Append(list, n)
	}
	return fmt.Sprintf("n = ANY ('{%s}'::integer[])", list)
}

// unfit is the error of a gate that cannot judge.
type unfit struct{ error }

// readOnly runs a gate's work so that it can write nothing, and a failure leaves tx usable.
// An error that is the gate's own comes back as [unfit].
func readOnly(ctx context.Context, tx pgx.Tx, g config.Gate, work func() error) error {
	// The memory is for the hash of a batch's keys, without which a trial would be quadratic.
	_, err := tx.Exec(ctx, fmt.Sprintf(`SAVEPOINT gate; SET LOCAL transaction_read_only = on;
		SET LOCAL work_mem = '128MB'; SET LOCAL statement_timeout = %d`, g.Timeout.Milliseconds()))
	if err != nil {
		return err
	}
	failure := work()
	if _, err := tx.Exec(ctx, "ROLLBACK TO gate; RELEASE gate"); err != nil {
		return err
	}
	switch code := fault.Code(failure); {
	case code == pgerrcode.QueryCanceled && g.Timeout > 0:
		return unfit{fmt.Errorf("its query took longer than its timeout of %s", g.Timeout)}
	case code == pgerrcode.ReadOnlySQLTransaction, fault.IsPermanent(failure):
		return unfit{failure}
	}
	return failure
}

func (u unfit) explain(g config.Gate) error {
	return fault.Permanentf("correct it under `gates`, or take it out", "the gate %s cannot judge: %w", g.Name, u.error)
}
