package invalidate

import (
	"bytes"
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/twpayne/go-geom"
	"github.com/twpayne/go-geom/encoding/ewkb"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/layer"
	"github.com/georefresh/georefresh/internal/outbox"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/tile"
)

// shapes selects the old and new shapes of a subquery, whether they are packs, and whether only their
// difference matters. It is not in sqlc, whose queries would hold all the rows in memory at once.
var shapes = `
SELECT ` + inDegrees("old") + `, ` + inDegrees("new") + `, packed,
	geometry_only AND (packed OR ` + plain("old") + ` AND ` + plain("new") + `) IS TRUE
FROM (
	SELECT *, ` + outbox.IsPack("coalesce(new_head, old_head)") + ` AS packed
	FROM (SELECT old_geom, new_geom, geometry_only, substr(old_geom, 1, 18) AS old_head, substr(new_geom, 1, 18) AS new_head FROM (%s) s OFFSET 0) s
	OFFSET 0) s`

// plain is the SQL for whether the old or new shape is of points, lines or polygons.
func plain(side string) string {
	return fmt.Sprintf("get_byte(%[1]s_head, 4 - 3 * get_byte(%[1]s_head, 0)) < 7", side)
}

// inDegrees is the SQL for the old or new shape's EWKB in longitude and latitude. PostGIS does not parse what is so already.
// A curve or a surface stands as a box round it, since renderers differ in how they draw it.
func inDegrees(side string) string {
	return fmt.Sprintf(`CASE
		WHEN %[1]s_geom IS NULL OR (packed OR %[2]s) AND substr(%[1]s_head, 6, 4) = E'\\xe6100000' AND get_bit(%[1]s_head, 37) = 1 THEN %[1]s_geom
		ELSE (SELECT ST_Force2D(ST_Transform(CASE
			WHEN ST_IsEmpty(g) THEN NULL
			WHEN packed OR %[2]s THEN g
			WHEN ST_AsText(g, 0) ~ 'CIRCULAR|CURVE|SURFACE|TIN|TRIANGLE' -- at any depth of a collection
			THEN ST_Segmentize(ST_Envelope(g), greatest(ST_XMax(g) - ST_XMin(g), ST_YMax(g) - ST_YMin(g), 1e-6) / 16)
			ELSE g END, 4326))::bytea FROM (SELECT %[1]s_geom::geometry AS g OFFSET 0) parsed)
		END`, side, plain(side))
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
		before, after                    pgtype.DriverBytes
		packed, geometryOnly, unreadable bool
	)
	_, err = pgx.ForEachRow(rows, []any{&before, &after, &packed, &geometryOnly}, func() error {
		err := eachPair(before, after, packed, func(before, after geom.T) {
			if geometryOnly && l.Tiles.Dirty == config.DirtyExact {
				set.AddChange(before, after)
			} else {
				set.Add(before)
				set.Add(after)
			}
		})
		unreadable = err != nil
		return err
	})
	if unreadable || fault.OfRow(err) {
		l.Log.Warn("a shape cannot be placed on the map, so the whole layer is purged", "error", err)
		set.AddAll()
		return nil
	}
	return err
}

// eachPair decodes a row's old and new shape, or each pair of its packs. A side that is NULL gives nil.
func eachPair(before, after []byte, packed bool, visit func(before, after geom.T)) error {
	const header = 13 // of a collection with an SRID
	sides := [2]*bytes.Buffer{bytes.NewBuffer(before), bytes.NewBuffer(after)}
	if packed {
		sides[0].Next(header)
		sides[1].Next(header)
	}
	for sides[0].Len()+sides[1].Len() > 0 {
		var pair [2]geom.T
		for i, side := range sides {
			if side.Len() == 0 {
				continue
			}
			var err error
			if pair[i], err = ewkb.Read(side); err != nil {
				return err
			}
		}
		visit(pair[0], pair[1])
	}
	return nil
}
