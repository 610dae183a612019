package serve

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/tile"
)

// shapes is a source of points, lines, polygons, curves and collections from 6° to 12° east and 48° to 52° north.
const shapes = `
	CREATE TABLE t (id int PRIMARY KEY, name text, note text, geom geometry);
	CREATE FUNCTION shape(id int, x float8, y float8) RETURNS geometry RETURN ST_SetSRID(CASE id % 5
		WHEN 0 THEN ST_Point(x, y)
		WHEN 1 THEN ST_Segmentize(ST_MakeLine(ARRAY[ST_Point(x - 1, y), ST_Point(x, y + 0.5), ST_Point(x + 1, y - 0.3)]), 0.2)
		WHEN 2 THEN ST_Buffer(ST_Point(x, y), 0.9)
		WHEN 3 THEN format('CIRCULARSTRING(%s %s, %s %s, %s %s)', x - 0.3, y, x, y + 0.3, x + 0.3, y)::geometry
		ELSE ST_Collect(ST_Point(x, y), ST_Buffer(ST_Point(x + 0.4, y), 0.002)) END, 4326);
	INSERT INTO t SELECT i, '', '', shape(i, 7 + i % 7 * 0.6, 49 + i % 4 * 0.6) FROM generate_series(0, 29) i`

// edits take a key, and a longitude and latitude.
var edits = []string{
	"UPDATE t SET name = '%[2]v %[3]v' WHERE id = %[1]d",
	"UPDATE t SET note = '%[2]v %[3]v' WHERE id = %[1]d",
	"DELETE FROM t WHERE id = %[1]d AND %[2]v < %[3]v",
	"INSERT INTO t VALUES (%[1]d, '', '', shape(%[1]d, %[2]v, %[3]v)) ON CONFLICT (id) DO UPDATE SET geom = excluded.geom",
	"UPDATE t SET geom = ST_SetPoint(geom, 4, ST_Point(%[2]v, %[3]v, 4326)) WHERE id = %[1]d / 5 * 5 + 1",
	"UPDATE t SET geom = ST_Reverse(geom) WHERE id = %[1]d AND %[2]v < %[3]v",
	`UPDATE t SET geom = ST_MakePolygon(ST_SetPoint(ST_ExteriorRing(geom), %[1]d %% 30 + 1,
		ST_Translate(ST_PointN(ST_ExteriorRing(geom), %[1]d %% 30 + 2), (%[2]v - 9) / 40, (%[3]v - 50) / 20))) WHERE id = %[1]d / 5 * 5 + 2`,
}

func TestEveryCachedTileEqualsAFreshRender(t *testing.T) {
	var tiles []tile.Tile
	for z := range 9 {
		from, to := rig.TileAt(z, 6, 52), rig.TileAt(z, 12, 48)
		for x := from.X; x <= to.X; x++ {
			for y := from.Y; y <= to.Y; y++ {
				tiles = append(tiles, tile.Tile{Z: z, X: x, Y: y})
			}
		}
	}
	for seed, srid := range []int{4326, 25832} {
		t.Run(fmt.Sprint(srid), func(t *testing.T) {
			f := setup(t, shapes, fmt.Sprintf("target: {table: live.t, srid: %d}", srid), "tiles: {maxzoom: 8, properties: [name]}")
			cached, fresh := f.serveWith("max_features: 8"), f.serveWith("max_features: 8, cache: 0")
			random := rand.New(rand.NewPCG(uint64(seed), 3))
			var hits, changes, thinned int
			last := map[tile.Tile]string{}
			for round := range 5 {
				for i := range 3 {
					f.Exec(fmt.Sprintf(edits[(3*round+i)%len(edits)], random.IntN(35), 7+4*random.Float64(), 49+2*random.Float64()))
				}
				f.Refresh("p")
				for _, at := range tiles {
					got := cached.tile(at)
					if got.hit() {
						hits++
						want := fresh.tile(at)
						require.False(t, want.hit())
						require.Equal(t, want.body, got.body, "%s in round %d", at, round)
					} else if round > 0 && last[at] != got.Get("ETag") {
						changes++
					}
					if last[at] = got.Get("ETag"); got.hit() && got.Get("Georefresh-Thinned") != "" {
						thinned++
					}
				}
			}
			assert.Positive(t, thinned)
			assert.Greater(t, hits, 50)
			assert.Greater(t, changes, 25)
		})
	}
}

func TestAHotTileIsAnsweredUnderConstantChange(t *testing.T) {
	s := setup(t, cities).serve()
	stop, stopped := make(chan struct{}), make(chan error)
	const readers = 4
	for range readers {
		go func() {
			for seen := int64(0); ; {
				select {
				case <-stop:
					stopped <- nil
					return
				case <-time.After(5 * time.Millisecond):
				}
				r, err := s.try(http.MethodGet, pathOf(paris))
				if err == nil && (r.status != http.StatusOK || r.batch() < seen) {
					err = fmt.Errorf("status %d, and batch %d after %d", r.status, r.batch(), seen)
				}
				if seen = r.batch(); err != nil {
					stopped <- err
					return
				}
			}
		}()
	}
	for i := range 3 {
		s.rename(1, fmt.Sprint(i))
		assert.Equal(t, []string{fmt.Sprint(i)}, s.names(s.tile(paris)))
	}
	close(stop)
	for range readers {
		assert.NoError(t, <-stopped)
	}
}
