package tile

import (
	"encoding/binary"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"github.com/twpayne/go-geom"
	"github.com/twpayne/go-geom/encoding/wkb"

	"github.com/georefresh/georefresh/internal/testenv"
)

// differing renders a layer's tiles before and after, in key order, and lists those whose bytes differ.
const differing = `
with layer as materialized (
	select id, st_transform(st_geomfromwkb(was, 4326), 3857) was, st_transform(st_geomfromwkb(now, 4326), 3857) now
	from unnest($1::bytea[], $2::bytea[]) with ordinality f(was, now, id)
)
select z, x, y
from unnest($3::int[], $4::int[], $5::int[], $6::int[]) candidate(feature, z, x, y) join layer on layer.id = feature,
	lateral (select layer.id, st_asmvtgeom(was, st_tileenvelope(z, x, y), 4096, $7) geom offset 0) a,
	lateral (select layer.id, st_asmvtgeom(now, st_tileenvelope(z, x, y), 4096, $7) geom offset 0) b
group by z, x, y
having st_asmvt(a order by a.id) filter (where a.geom is not null)
	is distinct from st_asmvt(b order by b.id) filter (where b.geom is not null)`

type change struct{ before, after geom.T }

// verdict counts distinct tiles.
type verdict struct {
	changed, dirty, whole int64
	missed                []Tile
}

// judge holds AddChange against what PostGIS renders.
type judge struct {
	t  *testing.T
	tx pgx.Tx
}

func newJudge(t *testing.T, db *testenv.DB) judge {
	tx := db.Begin()
	_, err := tx.Exec(t.Context(), "set local jit = off; set local work_mem = '128MB'")
	require.NoError(t, err)
	return judge{t, tx}
}

// try renders each feature in every tile of its two whole shapes.
// TestNoRenderedTileIsMissed shows that it appears in no other.
func (j judge) try(grid Grid, changes ...change) verdict {
	var was, now [][]byte
	var ids, zs, xs, ys []int
	dirty, whole := NewSet(grid), NewSet(grid)
	for i, c := range changes {
		dirty.AddChange(c.before, c.after)
		whole.Add(c.before)
		whole.Add(c.after)
		was, now = append(was, j.encode(c.before)), append(now, j.encode(c.after))
		candidates := setOf(grid, c.before, c.after)
		for z := range grid.MaxZoom + 1 {
			for tile := range candidates.Tiles(z) {
				ids, zs, xs, ys = append(ids, i+1), append(zs, z), append(xs, tile.X), append(ys, tile.Y)
			}
		}
	}
	rows, err := j.tx.Query(j.t.Context(), differing, was, now, ids, zs, xs, ys, grid.Buffer)
	require.NoError(j.t, err)
	changed, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Tile])
	require.NoError(j.t, err)

	require.False(j.t, dirty.All())
	v := verdict{changed: int64(len(changed)), dirty: dirty.Count(), whole: whole.Count()}
	for _, tile := range changed {
		if !dirty.Contains(tile) {
			v.missed = append(v.missed, tile)
		}
	}
	return v
}

func (j judge) encode(g geom.T) []byte {
	data, err := wkb.Marshal(g, binary.LittleEndian)
	require.NoError(j.t, err)
	return data
}
