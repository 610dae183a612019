package target

import (
	"context"
	"fmt"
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

// MVT returns the table as the layer of that name. A tile gets at most limit features.
func (t *Table) MVT(name string, grid tile.Grid, properties []pg.Column, limit int) *MVT {
	key := t.Layout.Key
	// Until the last step, columns go by their position, so no name of the user's can clash with ours.
	var read, carried, order []string
	for i, c := range key {
		read, order = append(read, fmt.Sprintf("t.%s AS k%d", pg.Name(c.Name), i)), append(order, fmt.Sprintf("k%d", i))
	}
	for i, c := range properties {
		read = append(read, fmt.Sprintf("t.%s AS p%d", pg.Name(c.Name), i))
		carried = append(carried, property(c, fmt.Sprintf("kept.p%d", i))+" AS "+pg.Name(c.Name))
	}
	geometry, id := unused("geometry", properties), unused("id", properties)
	carried = append(carried, "kept.drawn AS "+pg.Name(geometry))
	names := pg.Literal(geometry)
	if len(key) == 1 && key[0].IsInteger() { // JavaScript has no exact integers beyond 2^53
		carried = append(carried, "CASE WHEN kept.k0 BETWEEN 0 AND 9007199254740991 THEN kept.k0::bigint END AS "+pg.Name(id))
		names += ", " + pg.Literal(id)
	}

	// The limit takes rows in the order of their keys' hashes, which thins a tile evenly.
	// It counts only what is drawn, so a row that cannot dirty the tile has no say in which others stay.
	query := fmt.Sprintf(`
		WITH near AS (SELECT %[1]s, %[2]s AS shape FROM %[3]s t WHERE %[4]s AND %[5]s ORDER BY hashtextextended(%[6]s, 0), %[7]s OFFSET 0),
		parts AS (SELECT *, %[8]s AS part FROM near OFFSET 0),
		drawn AS (SELECT *, ST_AsMVTGeom(%[9]s, ST_TileEnvelope($1, $2, $3), 4096, %[10]d) AS drawn FROM parts OFFSET 0),
		kept AS (SELECT %[11]s, drawn, row_number() OVER () AS n FROM drawn WHERE NOT ST_IsEmpty(drawn) LIMIT %[12]d + 1)
		SELECT ST_AsMVT(feature.*, %[13]s, 4096, %[14]s ORDER BY %[15]s, ST_Dimension(kept.drawn)) FILTER (WHERE kept.n <= %[12]d), count(*) > %[12]d
		FROM kept, LATERAL (SELECT %[16]s) feature`,
		strings.Join(read, ", "), t.shape(), t.Name(), t.active(), t.near(), key.Text("t"), key.Columns("t"),
		t.parts("shape"), t.mercator("part"), grid.Buffer,
		pg.List(read, func(_ int, column string) string { return column[strings.LastIndexByte(column, ' ')+1:] }), limit,
		pg.Literal(name), names, "kept."+strings.Join(order, ", kept."), strings.Join(carried, ", "))
	return &MVT{table: t, grid: grid, query: query}
}

// Draw returns a tile, and whether the limit has thinned it. db must be a transaction.
func (m *MVT) Draw(ctx context.Context, db pg.DB, at tile.Tile) (data []byte, thinned bool, err error) {
	box, placed, err := m.table.locate(ctx, db, m.grid.Area(at))
	if err != nil || !placed {
		return nil, false, err
	}
	err = db.QueryRow(ctx, m.query, at.Z, at.X, at.Y, box[0], box[1], box[2], box[3]).Scan(&data, &thinned)
	return data, thinned, err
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
			FROM ST_ForceSFS(ST_ForceCollection(%[1]s)) plain, generate_series(1, 3) dimension) END)`, flat)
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
