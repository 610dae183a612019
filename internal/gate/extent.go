package gate

import (
	"context"
	"fmt"
)

// slack is about a centimetre, in degrees. It covers the way to the target's SRID and back.
const slack = 1e-7

// extent blames each new or moved shape that is not wholly within a box.
func extent(_ context.Context, p *probe) ([]claim, error) {
	const shape = "ST_Transform(new_geom::geometry, 4326)"
	west, south, east, north := p.BBox[0]-slack, p.BBox[1]-slack, p.BBox[2]+slack, p.BBox[3]+slack
	beside := fmt.Sprintf("ST_XMin(box) < %v OR ST_XMax(box) > %v", west, east)
	if p.BBox[0] > p.BBox[2] { // it spans the antimeridian, where a shape's own box says nothing
		beside = fmt.Sprintf("EXISTS (SELECT FROM ST_DumpPoints(%s) p WHERE ST_X(p.geom) < %v AND ST_X(p.geom) > %v)", shape, west, east)
	}
	return []claim{{
		says: fmt.Sprintf("the geometry leaves the extent %v, %v, %v, %v", p.BBox[0], p.BBox[1], p.BBox[2], p.BBox[3]),
		culprits: fmt.Sprintf("CASE WHEN %s THEN (SELECT ST_YMin(box) < %v OR ST_YMax(box) > %v OR %s FROM (SELECT box3d(%s) AS box OFFSET 0) b) END",
			moved, south, north, beside, shape),
	}}, nil
}
