package oracle

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// The tiles that are cached: these zooms, under the tile 9/268/179.
const (
	MinZoom = 11
	MaxZoom = 13

	rootZ, rootX, rootY = 9, 268, 179
)

// The degrees within which a shape is on those tiles.
const (
	West  = 8.45
	South = 47.06
	East  = 9.13
	North = 47.5
)

// area lists the cached tiles, as z/x/y.
var area = func() (tiles []string) {
	for z := MinZoom; z <= MaxZoom; z++ {
		side := 1 << (z - rootZ)
		for i := range side * side {
			tiles = append(tiles, fmt.Sprintf("%d/%d/%d", z, rootX*side+i%side, rootY*side+i/side))
		}
	}
	return tiles
}()

// renderSQL draws each shape, with its ID and name, on every tile that its box comes
// within a tenth of a tile of. That is well beyond the buffer, to which PostGIS then clips.
const renderSQL = `
WITH shapes AS MATERIALIZED (SELECT id, name, ST_Transform(geom, 3857) AS g FROM %s WHERE %s)
SELECT concat_ws('/', z, x, y), md5(ST_AsMVT(feature, 'layer', 4096, 'geom' ORDER BY s.id))
FROM shapes s, generate_series($1::integer, $2::integer) z,
	LATERAL (SELECT pi() * 6378137 AS half, 2 * pi() * 6378137 / 2 ^ z AS side) world,
	generate_series(floor((half + ST_XMin(g)) / side - 0.1)::integer, floor((half + ST_XMax(g)) / side + 0.1)::integer) x,
	generate_series(floor((half - ST_YMax(g)) / side - 0.1)::integer, floor((half - ST_YMin(g)) / side + 0.1)::integer) y,
	LATERAL (SELECT s.id, s.name, ST_AsMVTGeom(g, ST_TileEnvelope(z, x, y), 4096, 64) AS geom OFFSET 0) feature
WHERE feature.geom IS NOT NULL
GROUP BY z, x, y`

// render returns a hash of each tile that is not empty.
func render(ctx context.Context, tx pgx.Tx, l *Layer) (map[string]string, error) {
	rows, err := query[struct{ Tile, Hash string }](ctx, tx, fmt.Sprintf(renderSQL, l.table(), l.active()), MinZoom, MaxZoom)
	tiles := map[string]string{}
	for _, row := range rows {
		tiles[row.Tile] = row.Hash
	}
	return tiles, err
}
