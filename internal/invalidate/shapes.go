package invalidate

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/twpayne/go-geom"
	"github.com/twpayne/go-geom/encoding/wkb"
	"github.com/twpayne/go-geom/encoding/wkbcommon"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/layer"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/tile"
)

const plainTypes = `('ST_Point', 'ST_LineString', 'ST_Polygon', 'ST_MultiPoint', 'ST_MultiLineString', 'ST_MultiPolygon')`

// shapes selects the old and new shapes of a subquery, and whether only their difference
// matters. It is not in sqlc, whose queries would hold all the rows in memory at once.
var shapes = `
SELECT ` + inDegrees("before") + `, ` + inDegrees("after") + `,
	geometry_only AND ST_GeometryType(before) IN ` + plainTypes + ` AND ST_GeometryType(after) IN ` + plainTypes + `
FROM (SELECT old_geom::geometry AS before, new_geom::geometry AS after, geometry_only FROM (%s) s OFFSET 0) s`

// inDegrees is the SQL for a column's WKB in longitude and latitude, or NULL if it is empty.
// A curve or a surface stands as a box round it, since renderers differ in how they draw it.
func inDegrees(column string) string {
	return fmt.Sprintf(`ST_AsBinary(ST_Force2D(ST_Transform(CASE
		WHEN %[1]s IS NULL OR ST_IsEmpty(%[1]s) THEN NULL
		WHEN ST_GeometryType(%[1]s) IN %[2]s THEN %[1]s
		WHEN ST_AsText(%[1]s, 0) ~ 'CIRCULAR|CURVE|SURFACE|TIN|TRIANGLE' -- at any depth of a collection
		THEN ST_Segmentize(ST_Envelope(%[1]s), greatest(ST_XMax(%[1]s) - ST_XMin(%[1]s), ST_YMax(%[1]s) - ST_YMin(%[1]s), 1e-6) / 16)
		ELSE %[1]s END, 4326)))`, column, plainTypes)
}

// addShapes marks a committed batch's tiles.
func addShapes(ctx context.Context, l *layer.Layer, batch int64, set *tile.Set) error {
	return Mark(ctx, l, l.DB, set, "SELECT * FROM georefresh.outbox_shape WHERE pipeline_id = $1 AND batch = $2", l.State.ID, batch)
}

// Mark marks the tiles of a query's rows, which have the outbox's columns old_geom,
// new_geom and geometry_only. If a shape cannot be placed, as an old one that
// somebody else wrote may be, it marks the whole layer.
func Mark(ctx context.Context, l *layer.Layer, db pg.DB, set *tile.Set, query string, args ...any) error {
	rows, err := db.Query(ctx, fmt.Sprintf(shapes, query), args...)
	if err != nil {
		return err
	}
	var (
		oldBytes, newBytes       []byte
		geometryOnly, unreadable bool
	)
	_, err = pgx.ForEachRow(rows, []any{&oldBytes, &newBytes, &geometryOnly}, func() error {
		before, oldErr := decode(oldBytes)
		after, newErr := decode(newBytes)
		err := errors.Join(oldErr, newErr)
		switch {
		case err != nil:
			unreadable = true
		case geometryOnly && l.Tiles.Dirty == config.DirtyExact:
			set.AddChange(before, after)
		default:
			set.Add(before)
			set.Add(after)
		}
		return err
	})
	if unreadable || fault.OfRow(err) {
		l.Log.Warn("a shape cannot be placed on the map, so the whole layer is purged", "error", err)
		set.AddAll()
		return nil
	}
	return err
}

// decode returns nil for NULL.
func decode(data []byte) (geom.T, error) {
	if data == nil {
		return nil, nil
	}
	return wkb.Unmarshal(data, wkbcommon.WKBOptionEmptyPointHandling(wkbcommon.EmptyPointHandlingNaN))
}
