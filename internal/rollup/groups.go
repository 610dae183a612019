package rollup

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
)

// point is the SQL for the one point that stands for a row, so that it counts in one cell and one region.
func point(l *layout.Layout) string {
	return fmt.Sprintf("CASE WHEN ST_IsEmpty(%[1]s) THEN NULL WHEN ST_GeometryType(%[1]s) = 'ST_Point' THEN %[1]s ELSE ST_PointOnSurface(%[1]s) END",
		pg.Name(l.Geometry.Name)+"::geometry")
}

func size(g *config.Grid) string { return strconv.FormatFloat(g.Size, 'g', -1, 64) + "::float8" }

// cellOf is a query of the i and j of the cell that has a point, as ST_SquareGrid and ST_HexagonGrid number them.
func cellOf(g *config.Grid, point string) string {
	place := fmt.Sprintf("(SELECT ST_X(p) / %[1]s AS x, ST_Y(p) / %[1]s AS y FROM (SELECT ST_Transform(%[2]s, %[3]d) OFFSET 0) p(p)) p", size(g), point, g.SRID)
	if g.Shape == config.GridSquare {
		return "SELECT floor(x)::integer AS i, floor(y)::integer AS j FROM " + place
	}
	// A hexagon is the points nearest to its centre, which is in one of the two columns beside the point.
	return `SELECT i, j FROM ` + place + `,
		LATERAL (VALUES (floor(x / 1.5)::integer), (floor(x / 1.5)::integer + 1)) beside(i),
		LATERAL (SELECT y / sqrt(3::float8) - (i & 1) / 2::float8) shifted(up),
		LATERAL (SELECT floor(up + 0.5)::integer) nearest(j)
		ORDER BY (x - 1.5::float8 * i) ^ 2 + 3 * (up - j) ^ 2, i LIMIT 1`
}

// cellShape is the SQL for a cell's polygon.
func cellShape(g *config.Grid, i, j string) string {
	function := "ST_Square"
	if g.Shape == config.GridHexagon {
		function = "ST_Hexagon"
	}
	return fmt.Sprintf("ST_SetSRID(%s(%s, %s, %s), %d)", function, size(g), i, j, g.SRID)
}

// bucketOf is the SQL for the start of a row's period.
func bucketOf(t *config.TimeBucket, l *layout.Layout) (string, error) {
	const origin = "timestamp '2001-01-01'" // a Monday
	field, _ := l.Field(t.Column)
	column, zone := pg.Name(t.Column), pg.Literal(cmp.Or(t.Zone, "UTC"))
	length := fmt.Sprintf("interval '%d seconds'", t.Length()/time.Second)
	switch field.Bare {
	case "timestamp with time zone":
		switch {
		case t.Length() == 0:
			return fmt.Sprintf("date_trunc(%s, %s, %s)", pg.Literal(t.Bucket), column, zone), nil
		case t.Length() <= time.Hour: // the hour that comes twice when the clocks go back is two hours
			return fmt.Sprintf("date_bin(%s, %s, %s AT TIME ZONE %s)", length, column, origin, zone), nil
		}
		return fmt.Sprintf("date_bin(%s, %s AT TIME ZONE %[4]s, %[3]s) AT TIME ZONE %[4]s", length, column, origin, zone), nil
	case "timestamp without time zone", "date":
		switch {
		case t.Zone != "":
			return "", fault.Permanentf("leave out time.zone, or make the column a timestamptz", "the column %q is %s, which is in no time zone", t.Column, field.Type)
		case t.Length() == 0:
			return fmt.Sprintf("date_trunc(%s, %s::timestamp)", pg.Literal(t.Bucket), column), nil
		}
		return fmt.Sprintf("date_bin(%s, %s::timestamp, %s)", length, column, origin), nil
	}
	return "", fault.Permanentf("correct time.column, or give the column a type under transform.types", "the pipeline writes no date or timestamp named %q", t.Column)
}
