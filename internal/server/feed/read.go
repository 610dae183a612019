package feed

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/render"
	"github.com/georefresh/georefresh/internal/tile"
	"github.com/georefresh/georefresh/sqlc"
)

// Bytes are counted as stored. A set takes 16 times that in memory.
const (
	keptEntries, keptBytes = 4096, 2 << 20
	pageEntries, pageBytes = 256, 512 << 10
)

// catchUp reads the outbox to its end, and publishes what it finds.
func (f *Feed) catchUp(ctx context.Context) error {
	for {
		if err := f.load(ctx); err != nil {
			return err
		}
		more, err := f.readPage(ctx)
		if errors.Is(err, ErrReplaced) {
			f.loaded, f.start = nil, nil
			f.publish(nil)
		} else if err != nil || !more {
			return err
		}
	}
}

// load makes the layer anew if the configuration has another, or the feed has none.
func (f *Feed) load(ctx context.Context) error {
	c := f.runtime.Config()
	if c == f.loaded {
		return nil
	}
	settings, served := c.ServedLayer(f.name)
	if !served {
		return ErrUnknown
	}
	l, err := f.runtime.FindLayer(ctx, settings)
	if errors.Is(err, pipeline.ErrNoState) || err == nil && l.Table == nil {
		return ErrNotRun
	} else if err != nil {
		return err
	}
	drawn := render.NewLayer(l.Name, l.Table, l.Tiles, c.Serve.MaxFeatures)
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %v %q %d", l.State.UID, l.State.Definition, drawn.Grid, drawn.Fields, c.Serve.MaxFeatures))
	layer := &Layer{
		Layer: drawn, Epoch: fmt.Sprintf("%x", sum[:8]), Bounds: l.Bounds, OfRollup: l.OfRollup(),
		outbox: l.State.ID, definition: l.State.Definition,
	}

	f.start = nil
	if state := f.State(); state == nil || state.Layer.Epoch != layer.Epoch {
		floor, err := sqlc.New(f.db).FeedStart(ctx, keptEntries, keptBytes, layer.outbox)
		if err != nil {
			return err
		}
		f.start = &State{Layer: layer, Batch: floor, floor: floor}
	}
	f.loaded, f.liveAfter = c, append([]string{}, l.Tiles.LiveAfter...)
	return nil
}

// readPage reads the next entries, and reports whether there may be more.
func (f *Feed) readPage(ctx context.Context) (more bool, err error) {
	from := f.start
	if from == nil {
		from = f.State()
	}
	next := *from
	var rows []sqlc.ReadFeedRow
	// Every request for a tile waits for this query, and planning it takes longer than running it.
	err = pg.Planned(ctx, f.db, func(db pg.DB) (err error) {
		rows, err = sqlc.New(db).ReadFeed(ctx, sqlc.ReadFeedParams{
			PipelineID: next.Layer.outbox, After: next.Batch, Entries: pageEntries, Bytes: pageBytes, Caches: f.liveAfter,
		})
		return err
	})
	if err != nil {
		return false, err
	}
	// Batch numbers go back when the database is restored, or fails over to a replica that was behind.
	if len(rows) == 0 || rows[0].Definition != next.Layer.definition || rows[0].LastBatch < next.LastBatch {
		return false, ErrReplaced
	}
	head := rows[0]
	next.LastBatch, next.Loading, next.Rows = head.LastBatch, head.Loading, head.StoredRows
	if next.Batch < head.OutboxPruned {
		next.Batch, next.floor, next.entries = head.OutboxPruned, head.OutboxPruned, nil
	}

	var added []Entry
	waiting := false
	for _, row := range rows {
		if row.Tiles == nil { // there is no entry, its tiles are yet to be worked out, or the page is full
			waiting, more = row.Batch != 0, row.Tiled
			break
		}
		added = append(added, Entry{Batch: row.Batch, Tiles: f.decode(row.Tiles, next.Layer.Grid), bytes: len(row.Tiles)})
		next.Batch = row.Batch
	}
	more = more || len(added) == pageEntries
	next.remember(added)
	// The entry that ends a first load has the number of a batch that is there already, so that must not be passed.
	if !waiting && !more && !head.Loading {
		next.Batch, next.Settled = head.LastBatch, head.ReadAt
	}
	next.announce(head.Delivered)

	// A new layer is published only once it has caught up, or it would announce the past.
	if f.start != nil && more {
		f.start = &next
	} else {
		f.start = nil
		f.publish(&next)
	}
	return more, nil
}

// decode returns the whole layer for a set that cannot tell of every tile of the grid.
func (f *Feed) decode(stored []byte, grid tile.Grid) *tile.Set {
	set := tile.NewSet(grid)
	err := set.UnmarshalBinary(stored)
	if err == nil && set.Grid().Covers(grid) {
		return set
	}
	if f.start == nil && !f.warned {
		f.warned = true
		f.log.Warn("a batch dirties the whole layer here, since its worker has a lower maxzoom or buffer, or is of another version", "error", err)
	}
	set = tile.NewSet(grid)
	set.AddAll()
	return set
}
