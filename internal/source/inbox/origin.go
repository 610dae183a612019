package inbox

import (
	"context"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/record"
	"github.com/georefresh/georefresh/internal/source"
)

// Position says what an origin has delivered. It is small JSON that only the
// origin understands, and holds no secret. It is nil before the first delivery.
type Position []byte

// Origin is where an inbox gets its records: files, a topic, or pushes.
//
// An error that a retry cannot mend is a [fault.Permanentf]. Where records after
// the position are gone for good, it is a [*source.GapError].
type Origin interface {
	// Deliver passes to each, in order, all that the origin has after a position at
	// the time of the call. It may do so from another goroutine, and asks Known only between deliveries
	// or between their records. It writes nothing, since a dry run and `check` call it too.
	Deliver(ctx context.Context, ask Ask, each func(Delivery) error) error
	// Await returns once there may be a delivery after the position.
	Await(ctx context.Context, at Position) error
	// Lag measures, cheaply, what waits after the position.
	Lag(ctx context.Context, at Position) (source.Lag, error)
	// Release lets the origin forget what it has delivered up to a position that is durable.
	Release(ctx context.Context, at Position) error
}

// Queue is an origin that can list its deliveries without reading them.
type Queue interface {
	// Waiting returns the place in its order of each one after a position, the next first.
	Waiting(ctx context.Context, at Position) ([]int64, error)
}

// Ask is what an inbox wants of its origin.
type Ask struct {
	At    Position
	Known record.Known
	// SkipLost is an operator's word to go on with what there is, in place of a gap.
	SkipLost bool
}

// Delivery is records that are taken whole, together with the position after
// them, or not at all. It may have any size, and none, to move the position only.
type Delivery struct {
	// Name says in messages what it is, such as a file's name.
	Name string
	// Snapshot is set where it is the whole layer, so that a key which it lacks is deleted.
	Snapshot bool
	// Tabular is set for a file, whose records are judged together: a column that
	// none of them has is dropped, and one that most do not fit has changed its type.
	Tabular bool
	// Records streams them. It may be called several times, until each returns. It
	// runs within a transaction, so it must not wait for the network. If it fails, at
	// the very end too, nothing is taken.
	Records func(each func(record.Record) error) error
	Next    Position
	// Note, if set, writes what does not fit a position. It runs in the transaction that takes the delivery.
	Note func(tx pg.DB) error

	// corrects is set, in place of records, where the inbox settles those keys' corrections.
	corrects []string
}
