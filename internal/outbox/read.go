package outbox

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/tile"
	"github.com/georefresh/georefresh/sqlc"
)

// One read takes at most so much. That is above what a following run applies in the minutes that a CDN may make it wait.
const pageEntries, pageBytes = 10_000, 16_000_000

// Entry is a batch that has dirtied tiles.
type Entry struct {
	Batch int64
	Key   string
	// Tiles is nil for an entry that stands in for all up to it, which retention has
	// removed, or which are too many to merge. It dirties the whole layer.
	Tiles []byte
}

// Read returns the next entries after one batch and up to another. It stops at
// one whose tiles are yet to be worked out, and then sets untiled.
func Read(ctx context.Context, q *sqlc.Queries, pipeline int32, after, through int64, most int) (entries []Entry, untiled bool, err error) {
	rows, err := q.NextEntries(ctx, sqlc.NextEntriesParams{PipelineID: pipeline, After: after, Through: through, Most: int32(most), MostBytes: pageBytes})
	for _, row := range rows {
		switch {
		case after < row.OutboxPruned && through < row.OutboxPruned: // those ahead get the stand-in first
			return nil, false, nil
		case after < row.OutboxPruned:
			return []Entry{{Batch: row.OutboxPruned}}, false, nil
		case row.Tiles == nil:
			return entries, row.Batch != 0, nil
		}
		entries = append(entries, Entry{Batch: row.Batch, Key: row.Key, Tiles: row.Tiles})
	}
	return entries, false, err
}

// next returns the entries for one delivery.
func (c Consumer) next(ctx context.Context, after, through int64) ([]Entry, error) {
	if !c.Merges {
		entries, _, err := Read(ctx, c.Queries, c.Pipeline, after, through, 1)
		return entries, err
	}
	entries, _, err := Read(ctx, c.Queries, c.Pipeline, after, through, pageEntries)
	bytes := 0
	for _, e := range entries {
		bytes += len(e.Tiles)
	}
	if err != nil || len(entries) == 0 || len(entries) < pageEntries && bytes < pageBytes && entries[0].Tiles != nil {
		return entries, err
	}
	// A delivery that keeps failing may do so only in part, as at one replica. It
	// must reach to the end, or the other parts would never hear of later entries.
	last, err := c.Queries.LastTiled(ctx, c.Pipeline, through)
	if errors.Is(err, pgx.ErrNoRows) {
		return entries, nil
	}
	return []Entry{{Batch: max(last, entries[len(entries)-1].Batch)}}, err
}

// Dirty returns the tiles of some entries, on a grid. A single entry keeps its own.
func Dirty(grid tile.Grid, entries ...Entry) (*tile.Set, error) {
	all := tile.NewSet(grid)
	for _, entry := range entries {
		one := tile.NewSet(grid)
		if entry.Tiles == nil {
			one.AddAll()
		} else if err := one.UnmarshalBinary(entry.Tiles); err != nil {
			return nil, err
		}
		if len(entries) == 1 {
			return one, nil
		}
		all.Union(one)
	}
	return all, nil
}
