package invalidate

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/twpayne/go-geom/encoding/wkb"
	"github.com/twpayne/go-geom/encoding/wkbcommon"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/tile"
	"github.com/georefresh/georefresh/sqlc"
)

// shapes selects a batch's old and new shapes in longitude and latitude. It is
// not in sqlc, whose queries would hold all the rows in memory at once. A curve
// or a surface stands as a box round it, since renderers differ in how they draw it.
const shapes = `
SELECT ST_AsBinary(ST_Force2D(ST_Transform(CASE
		WHEN ST_GeometryType(shape) IN ('ST_Point', 'ST_LineString', 'ST_Polygon', 'ST_MultiPoint', 'ST_MultiLineString', 'ST_MultiPolygon')
		THEN shape
		WHEN ST_AsText(shape, 0) ~ 'CIRCULAR|CURVE|SURFACE|TIN|TRIANGLE' -- at any depth of a collection
		THEN ST_Segmentize(ST_Envelope(shape), greatest(ST_XMax(shape) - ST_XMin(shape), ST_YMax(shape) - ST_YMin(shape), 1e-6) / 16)
		ELSE shape END, 4326)))
FROM (SELECT bytes::geometry AS shape FROM georefresh.outbox_shape, unnest(ARRAY[old_geom, new_geom]) bytes
	WHERE pipeline_id = $1 AND batch = $2 AND bytes IS NOT NULL OFFSET 0) s
WHERE NOT ST_IsEmpty(shape)`

// findTiles turns the shapes of each new outbox entry into its dirty tiles. That
// is done once for all caches, and outside Apply, which it must not slow or fail.
func findTiles(ctx context.Context, p *pipeline.Pipeline) error {
	q := sqlc.New(p.DB)
	for {
		entry, err := q.NextUntiled(ctx, p.State.ID)
		if errors.Is(err, pgx.ErrNoRows) {
			return nil
		} else if err != nil {
			return err
		}
		set := newSet(p)
		if entry.WholeLayer {
			set.AddAll()
		} else if err := addShapes(ctx, p, entry.Batch, set); err != nil {
			return err
		}
		tiles, err := set.MarshalBinary()
		if err != nil {
			return err
		}
		if err := q.SetTiles(ctx, sqlc.SetTilesParams{PipelineID: p.State.ID, Batch: entry.Batch, Tiles: tiles, DirtyTiles: set.Count()}); err != nil {
			return err
		}
	}
}

func newSet(p *pipeline.Pipeline) *tile.Set {
	t := p.Config.Tiles
	return tile.NewSet(tile.Grid{MinZoom: t.MinZoom, MaxZoom: t.MaxZoom, Buffer: t.Buffer})
}

// addShapes marks a batch's tiles. If one of its shapes cannot be placed, as an
// old one that somebody else wrote may be, it marks the whole layer.
func addShapes(ctx context.Context, p *pipeline.Pipeline, batch int64, set *tile.Set) error {
	rows, err := p.DB.Query(ctx, shapes, p.State.ID, batch)
	if err != nil {
		return err
	}
	var bytes []byte
	unreadable := false
	_, err = pgx.ForEachRow(rows, []any{&bytes}, func() error {
		shape, err := wkb.Unmarshal(bytes, wkbcommon.WKBOptionEmptyPointHandling(wkbcommon.EmptyPointHandlingNaN))
		if unreadable = err != nil; !unreadable {
			set.Add(shape)
		}
		return err
	})
	if unreadable || fault.OfRow(err) {
		p.Log.Warn("a shape cannot be placed on the map, so the whole layer is purged", "batch", batch, "error", err)
		set.AddAll()
		return nil
	}
	return err
}
