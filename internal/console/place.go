package console

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
)

// A shape with more points is drawn as its box.
const mostPoints = 1000

// ownShape places a dead letter's geometry.
func ownShape(ctx context.Context, p *pipeline.Pipeline, ewkb []byte) (json.RawMessage, error) {
	if ewkb == nil {
		return nil, nil
	}
	// Unlike the cast from bytes, that from hex lets an unclosed ring through.
	return place(ctx, p.DB, `
		SELECT ST_SetSRID(shape, coalesce(nullif(ST_SRID(shape), 0), $2)) AS shape
		FROM (SELECT encode($1::bytea, 'hex')::geometry AS shape) stored`, ewkb, p.Config.Source.SRID)
}

// lastGoodShape places the version of a row that the target has kept.
func lastGoodShape(ctx context.Context, p *pipeline.Pipeline, key string) (json.RawMessage, error) {
	if !p.Defined() {
		return nil, nil
	}
	return place(ctx, p.DB, "SELECT geom::geometry AS shape FROM "+p.Target.Lookup("$1::text")+" t WHERE active", key)
}

// place returns the GeoJSON of a query's column shape, or nil if it has no place
// on the map. Shapes go one at a time, since a bad one fails the whole statement.
func place(ctx context.Context, db pg.DB, query string, args ...any) (json.RawMessage, error) {
	shapes, err := pg.Values[string](ctx, db, fmt.Sprintf(`
		SELECT ST_AsGeoJSON(CASE WHEN ST_NPoints(shape) > %d THEN ST_Envelope(shape) ELSE shape END, 7)
		FROM (SELECT ST_Transform(ST_ForceSFS(ST_Force2D(shape)), 4326) AS shape
		      FROM (%s OFFSET 0) given WHERE ST_SRID(shape) <> 0 AND NOT ST_IsEmpty(shape) OFFSET 0) placed
		WHERE ST_XMin(shape) >= -180 AND ST_XMax(shape) <= 180 AND ST_YMin(shape) >= -90 AND ST_YMax(shape) <= 90`,
		mostPoints, query), args...)
	switch {
	case err != nil && !fault.OfRow(err):
		return nil, err
	case len(shapes) == 0 || !json.Valid([]byte(shapes[0])): // PostGIS writes NaN, which JSON lacks.
		return nil, nil
	}
	return json.RawMessage(shapes[0]), nil
}
