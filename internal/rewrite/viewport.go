package rewrite

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
)

// Viewport is what a sample query costs. It is zero if the partition has no shapes to make one of.
type Viewport struct {
	// Box is xmin, ymin, xmax and ymax, in the target's SRID.
	Box  [4]float64 `json:"box"`
	Rows int64      `json:"rows"`
	// The pages are those of the table and its index, whether cached or not.
	PagesBefore int64 `json:"pages_before"`
	PagesAfter  int64 `json:"pages_after"`
}

// viewportRows is about what a map shows at once. A small partition gives a hundredth of its rows.
const viewportRows = 2000

// measure runs one query on the partition and on its copy: for the box round the rows that are nearest to the copy's middle one.
func (j Job) measure(ctx context.Context, tx pgx.Tx, p partition) (v Viewport, err error) {
	sorted, column := j.names().copy(), pg.Name(j.Layout.Geometry.Name)
	err = pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) error {
		var box *string
		err := tx.QueryRow(ctx, fmt.Sprintf(`
			WITH size AS (SELECT relpages, reltuples FROM pg_class WHERE oid = $1::regclass),
			middle AS (
				SELECT %[2]s FROM %[1]s WHERE ctid >= (SELECT format('(%%s,0)', relpages / 2)::tid FROM size)
				AND NOT ST_IsEmpty(%[2]s::geometry) LIMIT 1),
			nearest AS (
				SELECT %[2]s::geometry AS shape FROM %[1]s ORDER BY %[2]s <-> (TABLE middle)
				LIMIT (SELECT least($2, 1 + reltuples::bigint / 100) FROM size)),
			extent AS (SELECT ST_Extent(shape) AS box, min(ST_SRID(shape)) AS srid FROM nearest)
			SELECT ST_SetSRID(box::geometry, srid)::text, ARRAY[ST_XMin(box), ST_YMin(box), ST_XMax(box), ST_YMax(box)]
			FROM extent WHERE box IS NOT NULL UNION ALL SELECT NULL, '{0,0,0,0}' LIMIT 1`, sorted, column), sorted, viewportRows).Scan(&box, &v.Box)
		if err != nil || box == nil {
			return err
		}
		within := fmt.Sprintf(" WHERE %s && %s::geometry::%s", column, pg.Literal(*box), j.Layout.Geometry.Bare)
		if _, v.PagesBefore, err = explain(ctx, tx, "SELECT * FROM "+p.name()+within); err != nil {
			return err
		}
		v.Rows, v.PagesAfter, err = explain(ctx, tx, "SELECT * FROM "+sorted+within)
		return err
	})
	if fault.OfRow(err) { // such as a box round half the globe, which geography refuses
		return Viewport{}, nil
	}
	return v, err
}

func explain(ctx context.Context, tx pgx.Tx, query string) (rows, pages int64, err error) {
	var plans [1]struct {
		Plan struct {
			Rows float64 `json:"Actual Rows"`
			Hit  int64   `json:"Shared Hit Blocks"`
			Read int64   `json:"Shared Read Blocks"`
		}
	}
	err = tx.QueryRow(ctx, "EXPLAIN (ANALYZE, BUFFERS, TIMING OFF, FORMAT JSON) "+query, pgx.QueryExecModeDescribeExec).Scan(&plans)
	plan := plans[0].Plan
	return int64(plan.Rows), plan.Hit + plan.Read, err
}
