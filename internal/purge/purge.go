// Package purge tells tile caches which tiles of a committed batch are dirty.
//
// Delivery is at least once, so every cache takes the same purge repeatedly, and
// from several processes at a time. Where a cache has a limit, the purge gets
// coarser; it is never dropped.
package purge

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/georefresh/georefresh/internal/tile"
)

// Request is the purge of one batch, or of several that end with it.
type Request struct {
	Pipeline string
	Batch    int64
	BatchKey string
	Tiles    *tile.Set
	// Again marks a purge that is sent once more on purpose, and so must not be taken for a retry.
	Again bool
}

// Cache is somewhere that purges are delivered to.
type Cache interface {
	// Purge returns nil once the cache has the whole request. A request without
	// tiles delivers nothing. An error is passing unless fault.IsPermanent says
	// otherwise.
	Purge(ctx context.Context, req Request) error
}

// id is the same for repeats of a request, and for nothing else. The batch
// number would not do: it starts again when a pipeline is removed and remade.
func (r Request) id() (string, error) {
	tiles, err := r.Tiles.MarshalBinary()
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(append(fmt.Appendf(nil, "%q %d %q %t ", r.Pipeline, r.Batch, r.BatchKey, r.Again), tiles...))
	return hex.EncodeToString(sum[:16]), nil
}

// zooms says how each zoom of a request is purged.
type zooms struct {
	listed []int // tile by tile
	whole  []int
	tiles  int64 // in the listed zooms
}

func splitZooms(set *tile.Set, maxTiles int64) zooms {
	var zs zooms
	for z := set.Grid().MinZoom; z <= set.Grid().MaxZoom; z++ {
		switch n := set.CountAt(z); {
		case set.All() || n > maxTiles:
			zs.whole = append(zs.whole, z)
		case n > 0:
			zs.listed = append(zs.listed, z)
			zs.tiles += n
		}
	}
	return zs
}
