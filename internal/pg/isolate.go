package pg

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/georefresh/georefresh/internal/fault"
)

// fanOut is how many parts a failing set of rows is split into. Each level of
// splitting repeats the work on the failing parts, so few levels are cheapest.
const fanOut = 16

// Refusal is a row for which a statement fails.
type Refusal struct {
	Row int32
	Err error
}

// Reason says why, without the noise of a severity and a code.
func (r Refusal) Reason() string {
	if e, ok := errors.AsType[*pgconn.PgError](r.Err); ok {
		return e.Message
	}
	return r.Err.Error()
}

// Isolate makes a bad row cost one row. It runs statement, whose $1 is an array
// of row numbers, for all rows at once. If some row's values make that fail, it
// narrows down on them; the statement takes effect for all the others.
func Isolate(ctx context.Context, tx pgx.Tx, rows []int32, statement string, args ...any) ([]Refusal, error) {
	if len(rows) == 0 {
		return nil, nil
	}
	run := func(rows []int32) error { return Try(ctx, tx, statement, append([]any{rows}, args...)...) }
	failure := run(rows)
	if !fault.OfRow(failure) {
		return nil, failure
	}
	if err := run([]int32{}); err != nil { // what fails for no rows is no row's fault
		return nil, err
	}
	return narrow(rows, failure, run)
}

// narrow finds the refusals among rows for which run has failed.
func narrow(rows []int32, failure error, run func([]int32) error) (refusals []Refusal, err error) {
	if len(rows) == 1 {
		return []Refusal{{Row: rows[0], Err: failure}}, nil
	}
	for part := range slices.Chunk(rows, (len(rows)+fanOut-1)/fanOut) {
		var more []Refusal
		if err = run(part); fault.OfRow(err) {
			more, err = narrow(part, err, run)
		}
		if err != nil {
			return nil, err
		}
		refusals = append(refusals, more...)
	}
	return refusals, nil
}

// Try runs a statement whose failure leaves the transaction usable.
func Try(ctx context.Context, tx pgx.Tx, statement string, args ...any) error {
	return try(ctx, tx, "", "", statement, args)
}

// TryWithin is Try with a time limit, past which the server cancels the statement.
func TryWithin(ctx context.Context, tx pgx.Tx, limit time.Duration, statement string, args ...any) error {
	return try(ctx, tx, fmt.Sprintf("SET LOCAL statement_timeout = %d", limit.Milliseconds()),
		"SET LOCAL statement_timeout = 0", statement, args)
}

func try(ctx context.Context, tx pgx.Tx, before, after, statement string, args []any) error {
	if _, err := tx.Exec(ctx, "SAVEPOINT try; "+before); err != nil {
		return err
	}
	_, failure := tx.Exec(ctx, statement, args...)
	end := after + "; RELEASE try"
	if failure != nil { // a savepoint outlives a rollback to it, and thousands of them would nest
		end = "ROLLBACK TO try; RELEASE try"
	}
	if _, err := tx.Exec(ctx, end); err != nil {
		return err
	}
	return failure
}
