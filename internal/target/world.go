package target

import (
	"context"
	"fmt"

	"github.com/georefresh/georefresh/internal/pg"
)

// outlineQuery stays a little inside the world, so that rounding takes no vertex round to the far side.
// A projection that is not cut at the antimeridian has the two ends of the equator side by side.
const outlineQuery = `
SELECT CASE WHEN ST_Length(across) > ST_Length(halfway) AND ST_IsValid(outline, 0) THEN ST_AsEWKT(ST_Simplify(outline, 0), 7) ELSE '' END
FROM ST_Transform(ST_Segmentize(ST_MakeEnvelope(-179.999999, -89, 179.999999, 89, 4326), 2), $1::integer) outline,
	ST_Transform('SRID=4326;LINESTRING(-179.999999 0, 179.999999 0)'::geometry, $1::integer) across,
	ST_Transform('SRID=4326;LINESTRING(-90 0, 90 0)'::geometry, $1::integer) halfway`

// WorldOutline returns the edge of the world in a system that shows all of it, as EWKT.
// For one that shows a part, it returns "" or fails.
func WorldOutline(ctx context.Context, db pg.DB, srid int) (outline string, err error) {
	err = db.QueryRow(ctx, outlineQuery, srid).Scan(&outline)
	return outline, err
}

// OnMap is the SQL for the part of a shape that is drawn. Past the world's edge, a
// projection would refuse a vertex, or bring it round to the far side.
func (t *Table) OnMap(shape string) string {
	if t.World == "" {
		return shape
	}
	return fmt.Sprintf("CASE WHEN ST_Covers(%[2]s, %[1]s) THEN %[1]s ELSE ST_CollectionExtract(ST_Intersection(%[1]s, %[2]s), 3) END",
		shape, pg.Literal(t.World)+"::geometry")
}
