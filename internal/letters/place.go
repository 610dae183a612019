package letters

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
)

// Each query here answers for one shape, whose EWKB is s.stored. They are asked apart,
// so that a shape which PostGIS refuses in one still has its answers to the others.
const (
	// shapeSQL assumes the SRID $2 where there is none. Unlike the cast from bytes, that from hex lets an unclosed ring through.
	shapeSQL = `(SELECT ST_SetSRID(given, coalesce(nullif(ST_SRID(given), 0), $2)) AS shape
		FROM (SELECT encode(s.stored, 'hex')::geometry AS given OFFSET 0) given OFFSET 0) shape`

	textSQL = "SELECT ST_AsEWKT(shape, 20) FROM " + shapeSQL

	// NaN sorts above every number. The slack is for real data, which overshoots 180 degrees by rounding.
	onEarthSQL = "(abs(ST_X(p.geom)) <= 180.000001 AND abs(ST_Y(p.geom)) <= 90.000001)"

	// GeoJSON has no curves, and a box may leave a NaN out, so each point is looked at.
	geoJSONSQL = `SELECT ST_AsGeoJSON(shape, 9, 0) FROM (
			SELECT ST_Transform(ST_ForceSFS(ST_Force2D(shape)), 4326) AS shape FROM ` + shapeSQL + `
			WHERE ST_SRID(shape) <> 0 AND NOT ST_IsEmpty(shape) OFFSET 0) placed
		WHERE (SELECT bool_and(` + onEarthSQL + `) FROM ST_DumpPoints(shape) p)`

	// The fault is at the first point that cannot be, or else where the shape is invalid. That is judged in the
	// target's SRID $3, so it may show only there.
	faultSQL = `SELECT encode(ST_SetSRID(coalesce(
			(SELECT p.geom FROM ST_DumpPoints(shape) p
			 WHERE ST_SRID(shape) = 4326 AND NOT ` + onEarthSQL + ` OR greatest(abs(ST_X(p.geom)), abs(ST_Y(p.geom))) > 1e9 LIMIT 1),
			(ST_IsValidDetail(ST_ForceSFS(shape))).location,
			CASE WHEN ST_SRID(shape) NOT IN (0, $3) THEN
				ST_Transform(ST_SetSRID((ST_IsValidDetail(ST_Transform(ST_ForceSFS(shape), $3::integer))).location, $3), ST_SRID(shape)) END
		), ST_SRID(shape))::bytea, 'hex') FROM ` + shapeSQL
)

// place makes features of letters.
func place(ctx context.Context, tx pgx.Tx, p *pipeline.Pipeline, letters []letter) ([]feature, error) {
	var failure error
	ask := func(query string, shapes [][]byte, args ...any) []string {
		answers, err := answer(ctx, tx, query, shapes, append([]any{p.Config.Source.SRID}, args...))
		if failure = cmp.Or(failure, err); err != nil {
			return make([]string, len(shapes))
		}
		return answers
	}
	shapes, faults := make([][]byte, len(letters)), make([][]byte, len(letters))
	for i, l := range letters {
		shapes[i] = l.Geom
	}
	for i, point := range ask(faultSQL, shapes, p.Config.Target.SRID) {
		if point != "" {
			faults[i], _ = hex.DecodeString(point) // the server has just encoded it
		}
	}
	own, faultTexts, faultPlaces := ask(geoJSONSQL, shapes), ask(textSQL, faults), ask(geoJSONSQL, faults)

	keys := make([]*string, len(letters))
	for i := range letters {
		if own[i] == "" {
			keys[i] = &letters[i].Key
		} else {
			shapes[i] = nil
		}
	}
	if failure != nil {
		return nil, failure
	}
	kept, err := pg.Values[[]byte](ctx, tx, "SELECT t.geom FROM unnest($1::text[]) WITH ORDINALITY k(key, n) LEFT JOIN "+
		p.Target.Lookup("k.key")+" t ON t.active ORDER BY k.n", keys)
	if err != nil {
		return nil, fmt.Errorf("reading the target %s: %w", p.Layout.Target, err)
	}
	texts, lastGood := ask(textSQL, shapes), ask(geoJSONSQL, kept)

	features := make([]feature, len(letters))
	for i, l := range letters {
		about := properties{
			Key: p.Layout.Key.Show(l.Key), Reason: l.Reason, Batch: l.Batch, FailedAt: l.FailedAt.UTC(), Payload: l.Payload,
			Rejected: rejected(l.Rejected, l.Reason),
			Fault:    orNil(faultTexts[i]), LastGood: lastGood[i] != "", Unplaced: orNil(cmp.Or(texts[i], hex.EncodeToString(shapes[i]))),
		}
		var point struct{ Coordinates [2]float64 }
		if json.Unmarshal([]byte(faultPlaces[i]), &point) == nil {
			about.FaultLongitude, about.FaultLatitude = &point.Coordinates[0], &point.Coordinates[1]
		}
		features[i] = feature{Type: "Feature", Properties: about, Geometry: json.RawMessage(cmp.Or(own[i], lastGood[i], "null"))}
	}
	return features, failure
}

// answer returns a query's text for each shape, or "" where it has none. One bad
// shape fails a whole statement, so they are then halved until it stands alone.
func answer(ctx context.Context, tx pgx.Tx, query string, shapes [][]byte, args []any) (answers []string, err error) {
	err = pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) error {
		answers, err = pg.Values[string](ctx, tx, "SELECT coalesce(CASE WHEN s.stored IS NOT NULL THEN ("+query+
			") END, '') FROM unnest($1::bytea[]) WITH ORDINALITY s(stored, n) ORDER BY s.n", append([]any{shapes}, args...)...)
		return err
	})
	switch {
	case !fault.OfRow(err):
		return answers, err
	case len(shapes) == 1:
		return []string{""}, nil
	}
	first, err := answer(ctx, tx, query, shapes[:len(shapes)/2], args)
	if err != nil {
		return nil, err
	}
	second, err := answer(ctx, tx, query, shapes[len(shapes)/2:], args)
	return append(first, second...), err
}

func orNil(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
