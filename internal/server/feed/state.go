package feed

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/render"
	"github.com/georefresh/georefresh/internal/tile"
	"github.com/georefresh/georefresh/sqlc"
)

// Layer is a layer for as long as its settings stay and its batch numbers rise.
// After that the feed makes another, and all that was known of this one is void.
type Layer struct {
	*render.Layer
	// Epoch is the same on every server that has the same pipeline and settings.
	Epoch string
	// Bounds is what the pipeline keeps its rows within, or nil.
	Bounds config.Box
	// OfRollup is set unless it shows a pipeline's target.
	OfRollup bool

	outbox, definition int32
}

// ErrReplaced says that a layer's pipeline or rollup has been removed or defined anew.
var ErrReplaced = errors.New("the pipeline has just been changed")

// Stamp says which rows a snapshot has.
type Stamp struct {
	Batch int64
	// Loading is set during a first load, whose batches dirty nothing until it ends.
	Loading bool
	At      time.Time // by the database's clock
}

// Stamp describes the snapshot of a transaction.
func (l *Layer) Stamp(ctx context.Context, tx pgx.Tx) (Stamp, error) {
	row, err := sqlc.New(tx).Stamp(ctx, l.outbox)
	if errors.Is(err, pgx.ErrNoRows) || err == nil && row.Definition != l.definition {
		return Stamp{}, ErrReplaced
	}
	return Stamp{Batch: row.LastBatch, Loading: row.Loading, At: row.TakenAt}, err
}

// Entry is a batch's dirty tiles.
type Entry struct {
	Batch int64
	Tiles *tile.Set
	bytes int // as stored
}

// State is what one read of the outbox has left known. It never changes.
type State struct {
	Layer *Layer
	// Batch is the one up to which all dirty tiles are known. It is behind LastBatch
	// while those of the next are being worked out, and during a first load.
	Batch, LastBatch int64
	// Announced is the batch up to which open maps may be told.
	Announced int64
	Loading   bool
	Rows      int64
	// Settled is the last time, by the database's clock, at which Batch was the last batch.
	Settled time.Time

	// entries has every entry after the batch floor, in order.
	entries []Entry
	floor   int64
}

// Between returns the entries after one batch and up to another, or false if they go back too far.
func (s *State) Between(after, through int64) (_ []Entry, known bool) {
	if after >= through {
		return nil, true
	}
	return s.entries[s.after(after):s.after(through)], after >= s.floor
}

// after returns the position of the first entry after a batch.
func (s *State) after(batch int64) int {
	i, found := slices.BinarySearchFunc(s.entries, batch, func(e Entry, batch int64) int { return cmp.Compare(e.Batch, batch) })
	if found {
		i++
	}
	return i
}

// Dirty reports whether a tile may have changed since a batch.
func (s *State) Dirty(at tile.Tile, since int64) bool {
	entries, known := s.Between(since, s.Batch)
	return !known || slices.ContainsFunc(entries, func(e Entry) bool { return e.Tiles.Reaches(at) })
}

// remember adds entries, and forgets the oldest of those that were there to stay within the limits.
func (s *State) remember(added []Entry) {
	if len(added) == 0 {
		return
	}
	all, bytes := slices.Concat(s.entries, added), 0
	for _, e := range all {
		bytes += e.bytes
	}
	for len(all) > len(added) && (len(all) > keptEntries || bytes > keptBytes) {
		s.floor, bytes = all[0].Batch, bytes-all[0].bytes
		all[0], all = Entry{}, all[1:]
	}
	s.entries = all
}

// announce moves Announced up to what the caches in front have got, and past batches that dirtied nothing.
func (s *State) announce(delivered int64) {
	if waiting, known := s.Between(delivered, s.Batch); known && len(waiting) == 0 {
		delivered = s.Batch
	}
	s.Announced = max(s.Announced, delivered)
}
