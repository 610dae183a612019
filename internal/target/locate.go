package target

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/georefresh/georefresh/internal/pg"
)

const (
	sridDegrees  = 4326
	sridMercator = 3857

	radius  = 6378137 // of Web Mercator's sphere
	radians = math.Pi / 180
)

func (t *Table) srid() int {
	column, _ := t.Layout.Geometry.Shape()
	return cmp.Or(column.SRID, t.Settings.SRID)
}

// near is the SQL for "the row t's bounding box meets the box in $4 to $7", which the spatial index serves.
func (t *Table) near() string {
	box := fmt.Sprintf("ST_MakeEnvelope($4, $5, $6, $7, %d)", t.srid())
	near := t.shape() + " && " + box
	if t.Layout.Geometry.Bare != "geography" {
		return near
	}
	// This index has boxes round great circles, which stray from the straight edges
	// that are drawn, hence the margin. It cannot be asked for a large part of the globe.
	return fmt.Sprintf(`%s AND CASE WHEN $6 - $4 > 50 THEN true ELSE t.%s && ST_Segmentize(ST_MakeEnvelope(
		greatest($4 - 0.02, -180), greatest($5 - 0.02, -90), least($6 + 0.02, 180), least($7 + 0.02, 90), 4326), 1)::geography END`,
		near, pg.Name(t.Layout.Geometry.Name))
}

// projectArea projects a lattice of points over an area, and leaves their box in a setting.
// Projecting the outline would not do: a projection refuses the points that it
// has no place for, and turns an outline round one of them inside out.
const projectArea = `DO $$
DECLARE
	point geometry;
	placed geometry[] := '{}';
BEGIN
	FOR point IN SELECT ST_Point(%[1]v + (%[3]v - (%[1]v)) * i / %[5]d::float8, %[2]v + (%[4]v - (%[2]v)) * j / %[5]d::float8, 4326)
		FROM generate_series(0, %[5]d) i, generate_series(0, %[5]d) j
	LOOP
		BEGIN
			placed := placed || ST_Transform(point, %[6]d);
		EXCEPTION WHEN internal_error THEN NULL;
		END;
	END LOOP;
	PERFORM set_config('georefresh.box', (
		SELECT ARRAY[min(ST_X(p)), min(ST_Y(p)), max(ST_X(p)), max(ST_Y(p))]::text FROM unnest(placed) p
		WHERE abs(ST_X(p)) + abs(ST_Y(p)) < 1e30), true);
END $$`

// locate returns a box in the table's coordinates that holds an area in
// degrees, or false if its projection has no place for any of it.
func (t *Table) locate(ctx context.Context, db pg.DB, area [4]float64) (box [4]float64, placed bool, err error) {
	switch t.srid() {
	case sridDegrees:
		return area, true, nil
	case sridMercator:
		north := func(latitude float64) float64 { return radius * math.Asinh(math.Tan(latitude*radians)) }
		return [4]float64{radius * radians * area[0], north(area[1]), radius * radians * area[2], north(area[3])}, true, nil
	}
	steps := 2
	if area[2]-area[0] > 1 {
		steps = 16
	}
	if _, err := db.Exec(ctx, fmt.Sprintf(projectArea, area[0], area[1], area[2], area[3], steps, t.srid())); err != nil {
		return box, false, err
	}
	var b [4]*float64
	if err := db.QueryRow(ctx, "SELECT current_setting('georefresh.box')::float8[]").Scan(&b); err != nil || b[0] == nil {
		return box, false, err
	}
	margin := max(*b[2]-*b[0], *b[3]-*b[1]) / 16 // for the bends between the points
	return [4]float64{*b[0] - margin, *b[1] - margin, *b[2] + margin, *b[3] + margin}, true, nil
}

// Extent returns west, south, east and north of the active rows in degrees, or
// nil if there are none. It reads only a sample of a table that has many rows.
func (t *Table) Extent(ctx context.Context, db pg.DB, rows int64) (extent []float64, err error) {
	const sample = 20_000
	extents, err := pg.Values[[]float64](ctx, db, fmt.Sprintf(`
		SELECT ARRAY[ST_XMin(e), ST_YMin(e), ST_XMax(e), ST_YMax(e)] FROM (
			SELECT ST_Extent(ST_Transform(%s, 4326)) AS e FROM (
				SELECT %s AS shape FROM %s t TABLESAMPLE SYSTEM ($1) REPEATABLE (0) WHERE %s LIMIT %d) sample) whole
		WHERE e IS NOT NULL`, t.OnMap("ST_Envelope(shape)"), t.shape(), t.Name(), t.active(), 2*sample), min(100, 100*sample/float64(max(rows, 1))))
	if len(extents) == 0 {
		return nil, err
	}
	return extents[0], err
}
