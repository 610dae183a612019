package outbox

import (
	"context"

	"github.com/georefresh/georefresh/internal/tile"
	"github.com/georefresh/georefresh/sqlc"
)

// Entry is a batch that has dirtied tiles.
type Entry struct {
	Batch int64
	Key   string
	// Tiles is nil for an entry that stands in for all those that retention has
	// removed before the reader got them. It dirties the whole layer.
	Tiles []byte
}

// Read returns the next entries after one batch and up to another. It stops at
// one whose tiles are yet to be worked out, and then sets untiled.
func Read(ctx context.Context, q *sqlc.Queries, pipeline int32, after, through int64, most int) (entries []Entry, untiled bool, err error) {
	rows, err := q.NextEntries(ctx, sqlc.NextEntriesParams{PipelineID: pipeline, After: after, Through: through, Most: int32(most)})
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
