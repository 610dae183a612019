// Package rewrite puts a partition's rows in spatial order while it is read and written.
//
// A trigger notes each key that anybody writes. A sorted copy is built beside the partition, and
// catches up on those keys. It takes the partition's place once every snapshot sees all of
// it and no key is noted, for then the two look alike to every reader.
//
// A pipeline has one rewrite at a time. All that it knows is in the database, so any worker can go on with it.
package rewrite

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
)

const (
	// briefLocks bounds the time for which readers or writers queue behind a lock that we wait for.
	briefLocks = "SET LOCAL lock_timeout = '500ms'"
	// maxRounds bounds the copies and catch-ups of one rewrite.
	maxRounds = 20
	// One call of Advance tries so often, with a rest after each try that has found an older snapshot.
	tries = 6
	rest  = 100 * time.Millisecond
)

// WaitError says that a rewrite is under way, and can go on later.
type WaitError struct{ Reason string }

func (e *WaitError) Error() string { return e.Reason }

// ObstacleError says why a partition must stay as it is.
type ObstacleError struct{ Reason string }

func (e *ObstacleError) Error() string { return e.Reason }

// The other ways in which a rewrite ends unfinished.
var (
	ErrGone      = errors.New("it is no longer a partition")
	ErrRestless  = errors.New("it has been written again each time that its copy was ready")
	ErrUnwatched = errors.New("its key was edited while it was copied, or the trigger that notes its writes was dropped or disabled")
	// ErrCutOff says that the context ended while rows were copied.
	ErrCutOff = errors.New("its copy was cut off")
)

// errOvertaken says that something has happened since the last look, so that it takes another.
var errOvertaken = errors.New("overtaken")

// errStale says that the partition has been altered or truncated since the last round.
var errStale = errors.New("stale")

// Job is the rewriting of one partition.
type Job struct {
	DB        *pgxpool.Pool
	Pipeline  int32
	Layout    *layout.Layout
	Partition uint32
}

// Advance takes the rewrite as far as it goes without a long wait. It returns a [*WaitError] unless
// that is to its end. It stays under way after any error, until [Discard].
func (j Job) Advance(ctx context.Context) (Viewport, error) {
	viewport, err := j.advance(ctx)
	if code := fault.Code(err); code == pgerrcode.LockNotAvailable || code == pgerrcode.DeadlockDetected {
		err = &WaitError{"it gives way to a transaction that has a lock on the table"}
	} else if err != nil && ctx.Err() != nil && !errors.Is(err, ErrCutOff) {
		err = &WaitError{"it is under way"}
	}
	return viewport, err
}

func (j Job) advance(ctx context.Context) (Viewport, error) {
	if err := j.begin(ctx); err != nil {
		return Viewport{}, err
	}
	for range tries {
		p, err := j.names().progress(ctx, j.DB)
		if err == nil && p.Rounds > 0 {
			p, err = j.settle(ctx)
		}
		switch {
		case err != nil:
		case p.Rounds > 0 && !p.Settled:
			time.Sleep(rest)
		case p.Rounds > 0 && !p.Written:
			if err = j.swap(ctx); err == nil {
				return p.Viewport, nil
			}
		case p.Rounds >= maxRounds:
			err = ErrRestless
		default:
			err = j.copy(ctx)
		}
		if errors.Is(err, errStale) {
			if err = ErrRestless; p.Rounds < maxRounds {
				err = j.copy(ctx)
			}
		}
		if err != nil && !errors.Is(err, errOvertaken) {
			return Viewport{}, err
		}
	}
	return Viewport{}, j.explainWait(ctx)
}

// names are those of a rewrite's objects, which follow from its pipeline's ID.
type names int32

// Prefix starts the name of every table that a rewrite has in the state schema.
const Prefix = "rewrite_"

func (j Job) names() names { return names(j.Pipeline) }

func (n names) bare(suffix string) string { return fmt.Sprintf("%s%d%s", Prefix, n, suffix) }

// state is a table of one row, and also the trigger's function.
func (n names) state() string   { return "georefresh." + n.bare("") }
func (n names) writes() string  { return "georefresh." + n.bare("_writes") }
func (n names) copy() string    { return "georefresh." + n.bare("_copy") }
func (n names) trigger() string { return "georefresh_" + n.bare("") }

// lock keeps out the other attempts at a rewrite. It takes no snapshot.
func (n names) lock() string { return "LOCK TABLE " + n.state() + " IN SHARE UPDATE EXCLUSIVE MODE" }

// progress is how far a rewrite has come.
type progress struct {
	Partition uint32
	// Rounds counts the transactions that have written the copy.
	Rounds int
	// Stamp stands for all about the partition that the copy was made to match, but for its rows.
	Stamp    string
	Viewport Viewport
	// Settled is set once every snapshot sees the last round.
	Settled bool
	// Written is set if the partition has been written since that round's snapshot.
	Written bool
}

func (n names) progress(ctx context.Context, db pg.DB) (p progress, err error) {
	err = db.QueryRow(ctx, fmt.Sprintf(`
		SELECT s.partition, s.rounds, s.stamp, s.viewport, age(c.relfrozenxid) < age(s.xmin), EXISTS (SELECT FROM %s)
		FROM %s s JOIN pg_class c ON c.oid = s.tableoid`, n.writes(), n.state()),
	).Scan(&p.Partition, &p.Rounds, &p.Stamp, &p.Viewport, &p.Settled, &p.Written)
	return p, err
}

// statements runs a query whose rows are statements, and then those.
func statements(ctx context.Context, tx pgx.Tx, query string, args ...any) error {
	all, err := pg.Values[string](ctx, tx, query, args...)
	if err != nil {
		return err
	}
	return pg.ExecAll(ctx, tx, all...)
}
