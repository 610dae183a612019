// Package source says what georefresh needs of a source. Each kind of source
// is a package below this one.
//
// Keys are in the form that [pg.Key] describes.
package source

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/georefresh/georefresh/internal/config"
)

// Checkpoint is a position in a source's changes. It is JSON that only the
// capture which made it understands.
type Checkpoint []byte

// Capture finds out which keys have changed.
type Capture interface {
	// Setup returns the statements that the source still needs, and Install runs them.
	Setup(ctx context.Context) ([]string, error)
	Install(ctx context.Context) error
	// Grants returns the statements that let a role use what a DBA has set up.
	Grants(role string) []string
	// Risks says where this source keeps the capture from seeing every change,
	// or from seeing it cheaply, and what to do about it.
	Risks(ctx context.Context) ([]string, error)
	// Footprint names what Install and Start put into the source, or is "" if that is nothing.
	Footprint() string

	// Start returns a checkpoint that misses nothing, given a baseline read after it.
	Start(ctx context.Context) (Checkpoint, error)
	// Verify returns a [*GapError] if changes after the checkpoint may be lost.
	Verify(ctx context.Context, at Checkpoint) error
	// Detect verifies the checkpoint, and returns the next keys after it.
	Detect(ctx context.Context, at Checkpoint, limit config.Batch) (Page, error)
	// Await returns once there may be changes after the checkpoint. Waiting is cheap for the source.
	Await(ctx context.Context, at Checkpoint) error
	// Peek passes to each the pages that Detect would return, of the backlog under way
	// if there is one, and then of a new one. It writes nothing, so their Next is of no use.
	Peek(ctx context.Context, at Checkpoint, limit config.Batch, each func(Page) error) error
	// Rereads reports whether Detect also returns keys that have not changed.
	Rereads() bool
	// Lag measures what is pending after the checkpoint, counting up to limit.
	Lag(ctx context.Context, at Checkpoint, limit int64) (Lag, error)
	// Vanishing passes all pending keys that would be deletes to each, a part at a time.
	Vanishing(ctx context.Context, at Checkpoint, each func(keys []string) error) error
	// Release lets the source forget the changes up to a checkpoint that is durable.
	Release(ctx context.Context, at Checkpoint) error
}

// Page is one batch's worth of changed keys.
type Page struct {
	Keys []string
	// Next is the checkpoint after these keys; nil if it need not move.
	Next Checkpoint
	// More is false once the page reaches the source's position at the time
	// when the first page of this backlog was asked for.
	More bool
	// Reaches is set where a backlog ends short of that position. It is a time, by the
	// state's clock, before which nothing is left; or zero, if there is no new one.
	Reaches *time.Time
}

// Mender is a capture with something to do on an operator's word, before a backfill.
type Mender interface {
	Mend(ctx context.Context) error
}

// Rehearser is a capture that must take changes in before it can show them.
type Rehearser interface {
	// Rehearse runs fn as if they had been taken in, and then undoes that. anew is set for a new definition.
	Rehearse(ctx context.Context, anew bool, fn func() error) error
}

// Pacer is a capture whose every look costs the source much.
type Pacer interface {
	// Rest returns how long a following run must still wait before its next look.
	Rest(ctx context.Context) (time.Duration, error)
}

// Yielder is a capture that can come to make the application's own writes fail.
type Yielder interface {
	// GiveWay ends that, if it does so now. It returns the failure that has ended a run, with what it found.
	GiveWay(ctx context.Context, failure error) error
}

// Auditor is a capture that keeps changes in tables of the source.
type Auditor interface {
	// AuditBytes returns their size.
	AuditBytes(ctx context.Context) (int64, error)
}

// Retainer is a capture that makes the source keep its write-ahead log.
type Retainer interface {
	// RetainedWAL returns how many bytes of it, also where the capture has lost track.
	RetainedWAL(ctx context.Context) (int64, error)
}

// Lag is how far a checkpoint is behind its source.
type Lag struct {
	Changes int64
	Age     time.Duration // of the oldest change; 0 where it is not known
	// RetainedWAL is how many bytes of its log the source keeps for this capture, if it keeps any.
	RetainedWAL *int64
}

// GapError says that the capture cannot tell what has changed, so that only reading
// the whole source again will do.
type GapError struct {
	Cause string
	// Routine is set where this is an ordinary event, such as a TRUNCATE, and
	// the new baseline needs nobody's word.
	Routine bool
}

func (g *GapError) Error() string { return g.Cause }

// AsGap returns the gap that err reports, or nil.
func AsGap(err error) *GapError {
	gap, _ := errors.AsType[*GapError](err)
	return gap
}

// Reader reads a source's rows as they are now.
type Reader interface {
	// Probe fails as reading would, on a missing right or a mistake in the SQL, but reads no row.
	Probe(ctx context.Context, f Filter) error
	// Read passes the selected rows to each, all from one snapshot. It takes
	// that snapshot by calling the function which it hands to order.
	Read(ctx context.Context, s Selection, order func(snapshot func() error) error, each func(Row) error) error
	// Ranges cuts the rows that match the filter into selections of one batch each.
	Ranges(ctx context.Context, f Filter, limit config.Batch, each func(s Selection, rows int) error) error
	// Missing returns those of the keys that have no active row which matches the filter.
	Missing(ctx context.Context, keys []string, f Filter) ([]string, error)
	// Fit returns how many of the leading keys have rows within so many bytes, and at least one.
	Fit(ctx context.Context, keys []string, bytes config.Bytes) (int, error)
}

// Selection is a list of keys, or else the keys above After and up to Last.
type Selection struct {
	Keys        []string
	After, Last *string
	Filter      Filter // applies to a range only
}

// Filter narrows a backfill. Its JSON is stored.
type Filter struct {
	Where string     `json:"where,omitempty"`
	BBox  config.Box `json:"bbox,omitempty"`
}

// IsZero reports whether the filter lets every row through.
func (f Filter) IsZero() bool { return f.Where == "" && f.BBox == nil }

// Row is what a source has for one key. It is valid until the callback returns.
type Row struct {
	Key string
	// Values has the text of each of the layout's inputs, and nil for NULL. It
	// is nil itself where the key has no row, which makes it a delete.
	Values [][]byte
	// Vertices counts the geometry's points in the source. Text cannot tell a
	// point of NaNs from an empty one, but this can.
	Vertices []byte
	// Digest is a hash of the values, for a capture that compares them with those last applied.
	Digest int64
	// Problem is the reason why the row is a dead letter already, if it is.
	Problem string
	// Raw is the record as it came, where the values do not tell all. It goes into the dead letter.
	Raw []byte
}

// Clone returns a row that outlasts the reader's buffers, and its size.
func (r Row) Clone() (_ Row, size int) {
	r.Values, r.Vertices, r.Raw = slices.Clone(r.Values), slices.Clone(r.Vertices), slices.Clone(r.Raw)
	for i, value := range r.Values {
		r.Values[i], size = slices.Clone(value), size+len(value)
	}
	return r, size + len(r.Raw)
}
