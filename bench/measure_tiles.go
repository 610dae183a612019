package main

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/jackc/pgx/v5"
	"github.com/paulmach/orb/encoding/ewkb"
	"github.com/paulmach/orb/maptile"
	"github.com/paulmach/orb/maptile/tilecover"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/invalidate"
	drawn "github.com/georefresh/georefresh/internal/layer"
	"github.com/georefresh/georefresh/internal/outbox"
	"github.com/georefresh/georefresh/internal/tile"
)

func init() {
	register(measure{name: "tiles", order: 50, about: "the dirty tiles of a change, beside orb's tile cover", run: measureTiles})
}

const orbCover = "orb"

var defaultGrid = tile.Grid{MaxZoom: 14, Buffer: 64}

func measureTiles(ctx context.Context, t *trial) error {
	db, err := t.newDatabase(ctx, "shapes")
	if err != nil {
		return err
	}
	err = db.exec(ctx, createParcels("parcels", 10_000), `CREATE TABLE moved AS
		SELECT id::integer AS n, ST_Multi(geom)::bytea AS old_geom, ST_Multi(ST_Translate(geom, 0.0001, 0.00005))::bytea AS new_geom, true AS geometry_only FROM parcels`)
	if err != nil {
		return err
	}
	if _, err := t.raceCovers(ctx, db, "moved", "dirty tiles of 10,000 moved polygons"); err != nil {
		return err
	}

	cities := release{key: "id", geometry: "geom::bytea"}
	for table, name := range map[string]string{"older": "cities-v1", "newer": "cities-v2"} {
		if err := cities.load(ctx, db, table, name); err != nil {
			return err
		}
	}
	err = db.exec(ctx, `CREATE TABLE cities AS
		SELECT (row_number() OVER ())::integer AS n, nullif(o.geom, n.geom) AS old_geom, n.geom AS new_geom, false AS geometry_only
		FROM older o FULL JOIN newer n USING (id) WHERE o::text IS DISTINCT FROM n::text`)
	if err != nil {
		return err
	}
	found, err := t.raceCovers(ctx, db, "cities", "dirty tiles for cities-v1 to -v2")
	if err == nil {
		found.reach("under 100 ms", seconds.format(found.median(ours)), found.median(ours) < 0.100)
	}
	return err
}

// raceCovers times the way from a table of old and new shapes to their tiles at all zooms. Ours reads
// them as Apply leaves them in the outbox, and ends with the set counted and in its stored form.
func (t *trial) raceCovers(ctx context.Context, db *database, pairs, title string) (*result, error) {
	packs := pairs + "_packed"
	err := db.exec(ctx, "CREATE TABLE "+packs+" (LIKE "+pairs+"); ALTER TABLE "+packs+" DROP n, ALTER old_geom SET STORAGE EXTERNAL, ALTER new_geom SET STORAGE EXTERNAL",
		"INSERT INTO "+packs+outbox.Pack("SELECT *, "+outbox.Packable("old_geom", "new_geom")+" AS packable FROM "+pairs))
	if err != nil {
		return nil, err
	}
	l := &drawn.Layer{Tiles: config.Tiles{Dirty: config.DirtyExact}, Log: slog.New(slog.DiscardHandler)}
	var (
		dirty   *tile.Set
		count   int64
		covered maptile.Set
	)
	findDirty := func(ctx context.Context) error {
		dirty = tile.NewSet(defaultGrid)
		if err := invalidate.Mark(ctx, l, db, dirty, "TABLE "+packs); err != nil {
			return err
		}
		count = dirty.Count()
		_, err := dirty.MarshalBinary()
		return err
	}
	agree := func(context.Context) error {
		for at := range covered {
			if !dirty.Contains(tile.Tile{Z: int(at.Z), X: int(at.X), Y: int(at.Y)}) {
				return fmt.Errorf("orb has the tile %v, which is not dirty", at)
			}
		}
		return nil
	}
	found, err := t.race(ctx, race{title: title + ", at zooms 0 to 14", contenders: []contender{
		{name: ours, run: findDirty, check: agree},
		{name: orbCover, run: func(ctx context.Context) (err error) { covered, err = coverWithOrb(ctx, db, pairs); return err }, check: agree},
	}})
	if err == nil {
		found.notef("georefresh finds %s tiles. orb finds %s of them and no other: it knows no buffer, so it leaves out the neighbours that a shape is drawn into.",
			number(int(count)), number(len(covered)))
	}
	return found, err
}

// coverWithOrb covers each shape at the deepest zoom, and adds the tiles above, which is faster than a cover for each zoom.
func coverWithOrb(ctx context.Context, db *database, pairs string) (maptile.Set, error) {
	rows, err := db.Query(ctx, "SELECT old_geom, new_geom FROM "+pairs)
	if err != nil {
		return nil, err
	}
	all := maptile.Set{}
	var pair [2][]byte
	_, err = pgx.ForEachRow(rows, []any{&pair[0], &pair[1]}, func() error {
		for _, data := range pair {
			if data == nil {
				continue
			}
			shape, _, err := ewkb.Unmarshal(data)
			if err != nil {
				return err
			}
			tiles, err := tilecover.Geometry(shape, maptile.Zoom(defaultGrid.MaxZoom))
			if err != nil {
				return err
			}
			for at := range tiles {
				for ; !all[at]; at = at.Parent() {
					all[at] = true
				}
			}
		}
		return nil
	})
	return all, err
}
