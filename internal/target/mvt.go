package target

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/tile"
)

// MVT draws the table's active rows as one layer of a vector tile.
type MVT struct {
	table *Table
	grid  tile.Grid
	query string
}

// Until the last step, columns go by their position, so no name of the user's can clash with ours.
//
// The limit takes rows in the order of their keys' hashes, which thins a tile evenly.
// It counts only what is drawn, so a row that cannot dirty the tile has no say in which others stay.
const mvtQuery = `
WITH near AS (
	SELECT {read}, {shape} AS shape FROM {table} t WHERE {active} AND {near}
		AND ($8::float8 = 0 OR NOT (GeometryType({shape}) IN ('LINESTRING', 'POLYGON', 'MULTILINESTRING', 'MULTIPOLYGON')
			AND ST_XMax({shape}) - ST_XMin({shape}) < $8 AND ST_YMax({shape}) - ST_YMin({shape}) < $8))
	ORDER BY hashtextextended({key text}, 0), {key} OFFSET 0),
parts AS (SELECT *, {parts} AS part FROM near OFFSET 0),
clipped AS (SELECT *, ST_AsMVTGeom({mercator}, ST_TileEnvelope($1, $2, $3), 4096, {buffer}) AS drawn FROM parts OFFSET 0),
kept AS (SELECT {columns}, drawn, row_number() OVER () AS n FROM clipped WHERE NOT ST_IsEmpty(drawn) LIMIT {limit} + 1)
SELECT ST_AsMVT(feature.*, {arguments} ORDER BY {order}, ST_Dimension(kept.drawn)) FILTER (WHERE kept.n <= {limit}), count(*) > {limit}
FROM kept, LATERAL (SELECT {carried}) feature`

// Properties returns the columns of some names, or all for nil, in the order in which tiles carry them.
func (t *Table) Properties(names []string) (columns []pg.Column) {
	for _, f := range t.Layout.Fields {
		if names == nil || slices.Contains(names, f.Name) {
			columns = append(columns, f.Column)
		}
	}
	return columns
}

// MVT returns the table as the layer of that name. A tile gets at most limit features.
func (t *Table) MVT(name string, grid tile.Grid, properties []pg.Column, limit int) *MVT {
	key := t.Layout.Key
	columns := slices.Concat(key, properties)
	position := func(i int) string { return fmt.Sprint("c", i) }

	geometry, id := unused("geometry", properties), unused("id", properties)
	carried := []string{"kept.drawn AS " + pg.Name(geometry)}
	arguments := pg.Literal(name) + ", 4096, " + pg.Literal(geometry)
	if len(key) == 1 && key[0].IsInteger() { // JavaScript has no exact integers from 2^53 on
		carried = append(carried, "CASE WHEN kept.c0 BETWEEN 0 AND 9007199254740991 THEN kept.c0::bigint END AS "+pg.Name(id))
		arguments += ", " + pg.Literal(id)
	}
	for i, c := range properties {
		carried = append(carried, property(c, "kept."+position(len(key)+i))+" AS "+pg.Name(c.Name))
	}
	return &MVT{table: t, grid: grid, query: strings.NewReplacer(
		"{read}", pg.List(columns, func(i int, c pg.Column) string { return "t." + pg.Name(c.Name) + " AS " + position(i) }),
		"{columns}", pg.List(columns, func(i int, _ pg.Column) string { return position(i) }),
		"{order}", pg.List(key, func(i int, _ pg.Column) string { return "kept." + position(i) }),
		"{table}", t.Name(), "{shape}", t.shape(), "{active}", t.active(), "{near}", t.near(),
		"{key text}", key.Text("t"), "{key}", key.Columns("t"), "{parts}", t.parts(t.OnMap("shape")), "{mercator}", t.mercator("part"),
		"{buffer}", fmt.Sprint(grid.Buffer), "{limit}", fmt.Sprint(limit), "{arguments}", arguments, "{carried}", strings.Join(carried, ", "),
	).Replace(mvtQuery)}
}

// Draw returns a tile, and whether the limit has thinned it. db must be a transaction.
func (m *MVT) Draw(ctx context.Context, db pg.DB, at tile.Tile) (data []byte, thinned bool, err error) {
	area := m.grid.Area(at)
	box, placed, err := m.table.locate(ctx, db, area)
	if err != nil || !placed {
		return nil, false, err
	}
	err = db.QueryRow(ctx, m.query, at.Z, at.X, at.Y, box[0], box[1], box[2], box[3], m.table.speck(at, area)).Scan(&data, &thinned)
	return data, thinned, err
}

// speck returns a size under which ST_AsMVTGeom is sure to drop a line or a
// polygon, or 0. Leaving those out first spares a low zoom most of its work.
func (t *Table) speck(at tile.Tile, area [4]float64) float64 {
	// It drops what is under half a unit, but by a box of 32-bit floats, which at deeper zooms are too coarse to rely on.
	const deepest = 9
	share := math.Ldexp(0.25/4096, -at.Z) // of the equator
	switch {
	case at.Z > deepest:
	case t.srid() == sridMercator:
		return share * 2 * math.Pi * radius
	case t.srid() == sridDegrees:
		return share * 360 * math.Cos(max(-area[1], area[3])*radians)
	}
	return 0
}

// The types that a tile's values have, by TileJSON's names.
const (
	number  = "Number"
	boolean = "Boolean"
	text    = "String"
)

// PropertyType returns the type that a column's values have in a tile.
func PropertyType(c pg.Column) string {
	switch {
	case c.IsInteger(), c.Bare == "real", c.Bare == "double precision", c.Bare == "numeric":
		return number
	case c.Bare == "boolean":
		return boolean
	}
	return text
}

// property is the SQL for a value as a tile carries it. Left alone, ST_AsMVT
// would make text of a numeric, and spread a jsonb's keys over the feature.
func property(c pg.Column, value string) string {
	switch {
	case c.Bare == "numeric":
		return fmt.Sprintf("CASE WHEN %[1]s = 0 OR abs(%[1]s) BETWEEN 1e-307 AND 1e308 THEN %[1]s::float8 END", value)
	case PropertyType(c) == text:
		return value + "::text"
	}
	return value + "::" + c.KeyType()
}

func unused(name string, columns []pg.Column) string {
	candidate := name
	for i := 0; slices.ContainsFunc(columns, func(c pg.Column) bool { return c.Name == candidate }); i++ {
		candidate = fmt.Sprint(name, i)
	}
	return candidate
}

// parts is the SQL for a shape as points, lines or polygons. A feature has
// only one of the three, so a collection gives a row for each.
func (t *Table) parts(shape string) string {
	flat := "ST_Force2D(" + shape + ")"
	column, _ := t.Layout.Geometry.Shape()
	if slices.Contains([]string{"Point", "LineString", "Polygon"}, strings.TrimPrefix(column.Kind, "Multi")) {
		return flat
	}
	return fmt.Sprintf(`unnest(CASE
		WHEN GeometryType(%[1]s) IN ('POINT', 'LINESTRING', 'POLYGON', 'MULTIPOINT', 'MULTILINESTRING', 'MULTIPOLYGON') THEN ARRAY[%[1]s]
		ELSE ARRAY(SELECT ST_CollectionExtract(plain, dimension)
			FROM ST_ForceSFS(%[1]s) plain, generate_series(1, 3) dimension) END)`, flat)
}

// mercator is the SQL that projects a shape by way of degrees, as it was for its dirty tiles.
func (t *Table) mercator(shape string) string {
	switch t.srid() {
	case sridMercator:
		return shape
	case sridDegrees:
		return "ST_Transform(" + shape + ", 3857)"
	}
	return "ST_Transform(ST_Transform(" + shape + ", 4326), 3857)"
}
