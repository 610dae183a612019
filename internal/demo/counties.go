package demo

import (
	"context"

	"github.com/georefresh/georefresh/internal/pg"
)

// counties edits the counties as the people who keep them might, mistakes included.
func counties(ctx context.Context, db pg.DB, round int) (string, error) {
	if round == 0 {
		return "first load of the US counties", nil
	}
	return describe(ctx, db, countyEdits[(round-1)%len(countyEdits)])
}

// countyEdits are made in turn. Each returns a few words on what it did.
var countyEdits = []string{switchEdition, swapAxes, crossOutline, moveVertex, rename, moveVertex, moveVertex, mend}

const (
	// switchEdition goes from the names of one edition to those of the other.
	switchEdition = `
		WITH editions AS (
			SELECT id, a.properties ->> 'name' AS a, b.properties ->> 'name' AS b
			FROM sample.counties_a a JOIN sample.counties_b b USING (id) WHERE a.properties <> b.properties),
		renamed AS (
			UPDATE public.counties c SET name = CASE name WHEN b THEN a ELSE b END FROM editions e WHERE c.id = e.id
			RETURNING name = b AS later)
		SELECT format('%s names changed to edition 2017%s', count(*), CASE WHEN bool_or(later) THEN 'b' ELSE 'a' END) FROM renamed`

	// anyOutline picks the county o, for an update of c.
	anyOutline = ` FROM (SELECT * FROM sample.outlines ORDER BY random() LIMIT 1) o WHERE c.id = o.id `

	rename = `
		UPDATE public.counties c SET name = CASE WHEN name LIKE '% County' THEN left(name, -7) ELSE name || ' County' END` +
		anyOutline + `RETURNING 'renamed to ' || name`

	moveVertex = `
		UPDATE public.counties c SET geom = ST_Multi(ST_MakePolygon(
			ST_SetPoint(ring, 4, ST_Translate(ST_PointN(ring, 5), random() * 0.002 - 0.001, random() * 0.002 - 0.001))))` +
		anyOutline + `RETURNING name || ': a vertex moved'`

	// crossOutline drags a vertex through the county and out at the far side, which a repair can put right.
	crossOutline = `
		UPDATE public.counties c SET geom = ST_Multi(ST_MakePolygon(ST_SetPoint(ring, 4, ST_Point(
			4 * ST_X(ST_PointOnSurface(ST_MakePolygon(ring))) - 3 * ST_X(ST_PointN(ring, 5)),
			4 * ST_Y(ST_PointOnSurface(ST_MakePolygon(ring))) - 3 * ST_Y(ST_PointN(ring, 5)), 4326))))` +
		anyOutline + `RETURNING name || CASE WHEN ST_IsValid(geom, 0) THEN ': a vertex moved' ELSE ': its outline crosses itself' END`

	// swapAxes makes a dead letter, so the target keeps the last good shape.
	swapAxes = `
		UPDATE public.counties c SET geom = ST_Multi(ST_FlipCoordinates(ST_MakePolygon(ring)))` +
		anyOutline + `RETURNING name || ': latitude and longitude swapped'`

	mend = `
		WITH mended AS (
			UPDATE public.counties c SET geom = ST_Multi(ST_MakePolygon(ring)) FROM sample.outlines o
			WHERE c.id = o.id AND (ST_YMin(geom) < -90 OR NOT ST_IsValid(geom, 0)) RETURNING name)
		SELECT 'mended: ' || string_agg(name, ', ') FROM mended HAVING count(*) > 0`
)
