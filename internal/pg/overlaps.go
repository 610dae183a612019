package pg

import (
	"cmp"
	"fmt"

	"github.com/georefresh/georefresh/internal/config"
)

// Overlaps is the SQL for "the column's bounding box meets a box in degrees".
// srid is that of the column's values, or 0 where only they can tell.
func Overlaps(column Column, srid int, box config.Box) string {
	shape, _ := column.Shape()
	value := Name(column.Name) + "::geometry"
	// Added vertices let the box's edges bend as they are projected.
	area := fmt.Sprintf("ST_Segmentize(ST_MakeEnvelope(%v, %v, %v, %v, 4326), %v)",
		box[0], box[1], box[2], box[3], max(box[2]-box[0], box[3]-box[1])/64)
	if srid = cmp.Or(shape.SRID, srid); srid != 0 {
		return fmt.Sprintf("%s && ST_Transform(%s, %d)", value, area, srid)
	}
	return fmt.Sprintf("%s && (SELECT ST_Transform(%s, s.srid) FROM spatial_ref_sys s WHERE s.srid = ST_SRID(%s))", value, area, value)
}
