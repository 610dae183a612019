package smoke

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/layer"
	"github.com/georefresh/georefresh/internal/outbox"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/tile"
	"github.com/georefresh/georefresh/sqlc"
)

// Verdict is what a test of tiles has found. Its zero value means no fault.
type Verdict struct {
	// Stale tells of a tile that is out of date although it was purged, and Suspects labels the caches that may hold it.
	Stale    error
	Suspects []string
	Purged   Purged
	// Untested says why the tiles could not be judged.
	Untested string
}

// Purged is the batch up to which a layer's caches had got their purges when a tile was stale.
type Purged struct {
	// Rollup names the layer, unless it is the pipeline's own.
	Rollup string
	Batch  int64
}

// TestTiles tests each of the pipeline's layers, up to the first with a stale tile.
// before is that of an earlier verdict, since which the caches may have been rewound.
func TestTiles(ctx context.Context, p *pipeline.Pipeline, before Purged) (Verdict, error) {
	if p.State.Pressure == config.Degrade { // the first test after it covers these batches too
		return Verdict{}, nil
	}
	layers, err := p.Layers(ctx)
	if err != nil {
		return Verdict{}, err
	}
	var untested string
	for _, l := range layers {
		var purged int64
		if rollupOf(l) == before.Rollup {
			purged = before.Batch
		}
		verdict, err := testLayer(ctx, l, purged)
		if untested = cmp.Or(untested, verdict.Untested); err != nil || verdict.Stale != nil {
			return verdict, err
		}
	}
	return Verdict{Untested: untested}, nil
}

func rollupOf(l *layer.Layer) string {
	if l.OfRollup() {
		return l.Name
	}
	return ""
}

// testLayer fetches changed tiles from the public URL. It takes them from the
// first and the last of the batches that every cache has got since the last
// test that passed, so a fault stays in view until it is mended.
func testLayer(ctx context.Context, l *layer.Layer, purgedBefore int64) (Verdict, error) {
	q, purged := sqlc.New(l.DB), l.State.LastBatch
	if caches := l.Caches(); len(caches) > 0 {
		var err error
		if purged, err = q.DeliveredToAll(ctx, l.State.ID, caches); err != nil {
			return Verdict{}, err
		}
	}
	if purged = max(purged, purgedBefore); l.Tiles.PublicURL != "" && l.Table != nil {
		entries, err := q.EndEntries(ctx, l.State.ID, l.State.TilesTested, purged)
		if err != nil {
			return Verdict{}, err
		}
		for _, e := range entries {
			if e.Tiles == nil {
				return Verdict{}, nil
			}
			verdict, err := tileTest{l, purged}.entry(ctx, outbox.Entry{Batch: e.Batch, Tiles: e.Tiles})
			if err != nil || verdict.Stale != nil {
				return verdict, err
			} else if verdict.Untested != "" {
				return verdict, q.SetTilesTested(ctx, purged, l.State.ID)
			}
		}
	}
	return Verdict{}, q.SetTilesTested(ctx, purged, l.State.ID)
}

type tileTest struct {
	*layer.Layer
	purged int64 // every cache has got the batches up to this one
}

// entry tests one of an entry's deepest tiles, and those above it. Only a tile
// that somebody has looked at can be stale, which is likelier further up; but
// those cost more to render, so the test stops at the first heavy one.
func (t tileTest) entry(ctx context.Context, entry outbox.Entry) (Verdict, error) {
	settings := t.Tiles
	set, err := outbox.Dirty(settings.Grid(), entry)
	if err != nil {
		return Verdict{}, err
	}
	for at := range set.Tiles(min(settings.MaxZoom, set.Grid().MaxZoom)) {
		for ; at.Z >= settings.MinZoom; at = (tile.Tile{Z: at.Z - 1, X: at.X / 2, Y: at.Y / 2}) {
			probe := probe{tile: at, batch: entry.Batch, origin: tile.Template(settings.OriginURL)}
			stale, err := probe.isStale(ctx, tile.Template(settings.PublicURL))
			if err != nil {
				return Verdict{Untested: t.Label("tiles.public_url") + " could not be tested: " + err.Error()}, ctx.Err()
			}
			if stale {
				if verdict, err := t.judge(ctx, &probe); err != nil || verdict.Stale != nil {
					return verdict, err
				}
			}
			if probe.heavy {
				break
			}
		}
		break
	}
	return Verdict{}, nil
}

// judge gives a verdict on a tile that has looked stale, unless there is an innocent cause.
func (t tileTest) judge(ctx context.Context, probe *probe) (Verdict, error) {
	verdict := t.blame(ctx, probe)
	// A purge that has landed meanwhile would make every cache look clean.
	if still, _ := probe.isStale(ctx, tile.Template(t.Tiles.PublicURL)); !still {
		return Verdict{}, ctx.Err()
	}
	if excused, err := t.changedSince(ctx, probe); err != nil || excused {
		return Verdict{}, err
	}
	return verdict, nil
}

// changedSince reports whether a batch that is yet to be purged may be why a tile differs from the origin's.
func (t tileTest) changedSince(ctx context.Context, probe *probe) (bool, error) {
	for after := t.purged; probe.reference != nil; {
		entries, untiled, err := outbox.Read(ctx, sqlc.New(t.DB), t.State.ID, after, math.MaxInt64, 1000)
		if err != nil || untiled || len(entries) == 0 {
			return untiled, err
		}
		if set, err := outbox.Dirty(t.Tiles.Grid(), entries...); err != nil || set.Contains(probe.tile) {
			return true, err
		}
		after = entries[len(entries)-1].Batch
	}
	return false, nil
}

// blame finds the cache that holds a stale tile: the innermost one that serves
// it, or else any that cannot be asked.
func (t tileTest) blame(ctx context.Context, probe *probe) Verdict {
	var suspects []string
	var unasked string
	for _, cache := range t.Tiles.Purge {
		if stale, err := probe.isStaleIn(ctx, cache); err != nil {
			if suspects = append(suspects, cache.Name); !errors.Is(err, errNoURL) {
				unasked += fmt.Sprintf(" (%s cannot be asked for it: %v)", cache.Name, err)
			}
		} else if stale {
			suspects = append(suspects, cache.Name)
			break
		} else if len(cache.After) > 0 { // what it has passed on is fresh
			suspects = slices.DeleteFunc(suspects, func(name string) bool { return slices.Contains(cache.After, name) })
		}
	}

	for i, name := range suspects {
		suspects[i] = t.Label(name)
	}
	who, remedy := "the cache "+strings.Join(suspects, " or "), "check that its settings have the URLs that maps use, and that it carries purges out; then refresh again"
	if len(suspects) == 0 {
		who, remedy = "a cache that is not under tiles.purge", "add it there"
	}
	return Verdict{Suspects: suspects, Purged: Purged{rollupOf(t.Layer), t.purged}, Stale: fault.Permanentf(remedy,
		"%s still serves the tile %s as it was before batch %d%s", who, t.Label(probe.tile.String()), probe.batch, unasked)}
}

var errNoURL = errors.New("it has no URL for tiles")

// isStaleIn reports whether any replica of a cache has the tile stale.
func (p *probe) isStaleIn(ctx context.Context, cache config.Cache) (stale bool, err error) {
	if len(cache.TileURLs()) == 0 {
		return false, errNoURL
	}
	for _, template := range cache.TileURLs() {
		stale, problem := p.isStale(ctx, tile.Template(template))
		if stale {
			return true, nil
		}
		err = cmp.Or(err, problem)
	}
	return false, err
}
