package gate

import (
	"context"
	"fmt"
	"slices"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pg"
)

// sliver is the overlap, in square metres, that rounding can leave along a shared border.
const sliver = 1e-4

// overlapsSQL finds the neighbours of each new or moved polygon by the spatial index, and
// keeps the pairs whose overlap has grown by over $1. A neighbour that has been put off
// still has its old shape, so that pair is judged in its turn.
const overlapsSQL = `
WITH units AS (
	SELECT coalesce(bool_or(proj4text LIKE '%%+proj=longlat%%' OR srtext LIKE 'GEOG%%'), false) AS degrees FROM spatial_ref_sys WHERE srid = $3
), shapes AS MATERIALIZED (
	SELECT n, key, new_geom::geometry AS shape, CASE WHEN old_active THEN old_geom::geometry END AS was FROM georefresh_delta WHERE ` + moved + `
), pairs AS MATERIALIZED (
	SELECT s.n, s.key, s.was, o.key AS other, o.shape AS neighbour, ST_Intersection(ST_Force2D(s.shape), ST_Force2D(o.shape)) AS shared
	FROM shapes s, LATERAL (
		SELECT %[1]s AS key, t.%[2]s::geometry AS shape FROM (%[3]s) t WHERE t.%[2]s && s.shape::%[4]s AND %[5]s OFFSET 0) o
	WHERE %[6]s AND %[7]s
), measured AS MATERIALIZED (
	SELECT *, CASE WHEN degrees THEN 111320.0 ^ 2 * cos(radians(ST_Y(ST_Centroid(shared)))) ELSE 1 END AS scale
	FROM pairs, units WHERE ST_Area(shared) > 0
)
SELECT m.n, m.key, m.other, ST_Area(m.shared) * m.scale AS area
FROM measured m LEFT JOIN georefresh_delta d ON d.key = m.other
WHERE ST_Area(m.shared) * m.scale > $1::float8 + m.scale * coalesce(ST_Area(ST_Intersection(m.was,
		CASE WHEN d.n IS NULL OR NOT d.` + written + ` THEN m.neighbour WHEN d.old_active THEN d.old_geom::geometry END)), 0)
	AND NOT coalesce(d.op IN ('slow', 'later'), (
		SELECT true FROM georefresh.queue q WHERE q.pipeline_id = $2 AND left(q.key, 400) = left(m.other, 400) AND q.key = m.other LIMIT 1), false)
ORDER BY area DESC, m.n`

// overlaps blames each new or moved polygon that comes to cover a part of another.
func overlaps(ctx context.Context, p *probe) ([]claim, error) {
	type pair struct {
		N          int32
		Key, Other string
		Area       float64
	}
	l := p.Target.Layout
	query := fmt.Sprintf(overlapsSQL, l.Key.Text("t"), pg.Name(l.Geometry.Name), p.after(), l.Geometry.Bare,
		l.Key.Compare("t", "<>", "s.key"), flat("s.shape"), flat("o.shape"))
	pairs, err := pg.Structs[pair](ctx, p.Tx, query, max(p.Tolerance, sliver), p.Pipeline.ID, p.Target.Settings.SRID)
	if err != nil || len(pairs) == 0 {
		return nil, err
	}
	culprits := make([]int32, len(pairs))
	for i, pair := range pairs {
		culprits[i] = pair.N
	}
	worst := pairs[0]
	return []claim{{
		says:     fmt.Sprintf("shapes overlap, such as %s and %s by %s m²", showKey(worst.Key), showKey(worst.Other), number(decimal(worst.Area))),
		culprits: numbered(culprits),
	}}, nil
}

// flat is the SQL for whether a shape has an area that GEOS can intersect.
func flat(shape string) string {
	return fmt.Sprintf("ST_Dimension(%[1]s) = 2 AND ST_GeometryType(%[1]s) NOT IN ('ST_PolyhedralSurface', 'ST_Tin')", shape)
}

// NeedIndex reports whether some gates look shapes up by their place, which takes a spatial index from the first batch on.
func NeedIndex(gates []config.Gate) bool {
	return slices.ContainsFunc(gates, func(g config.Gate) bool { return g.Type == config.GateOverlaps })
}
