package check

import (
	"context"
	"fmt"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
)

const sampleRows = 1000

// SRIDs returns the SRID that a column's type demands, or else those of the
// table's first rows that match where. It has 0 for a shape with none.
func SRIDs(ctx context.Context, db pg.DB, table config.Table, column pg.Column, where string) ([]int, error) {
	if shape, _ := column.Shape(); shape.SRID != 0 {
		return []int{shape.SRID}, nil
	}
	// The rows are chosen before the condition applies, so that a rare match costs no scan.
	return pg.Values[int](ctx, db, fmt.Sprintf(`
		SELECT DISTINCT ST_SRID(%[2]s::geometry) FROM %[1]s
		WHERE ctid = ANY (ARRAY(SELECT ctid FROM %[1]s LIMIT %[3]d)) AND NOT ST_IsEmpty(%[2]s::geometry) AND %[4]s
		ORDER BY 1`, table.SQL(), pg.Name(column.Name), sampleRows, pg.Expression(where)))
}

// srids warns of shapes that their SRID would make dead letters.
func (c *pipelineChecker) srids(ctx context.Context, p *pipeline.Pipeline) error {
	if p.Layout.Geometry.Expression != "" || p.Layout.Carried { // either may well set the SRID
		return nil
	}
	settings := p.Config.Source
	found, err := SRIDs(ctx, c.source.pool, p.Layout.Source, p.Layout.SourceGeometry, settings.Where)
	for _, srid := range found {
		switch {
		case srid == 0 && settings.SRID == 0:
			c.notef(Warning, "%s has shapes with no SRID, which become dead letters; set source.srid to the one that they are in", p.Layout.Source)
		case srid != 0 && settings.SRID != 0 && srid != settings.SRID:
			c.notef(Warning, "%s has shapes with SRID %d, which become dead letters, since source.srid is %d; correct it, or leave it out",
				p.Layout.Source, srid, settings.SRID)
		}
	}
	if err != nil {
		return fault.WithRemedy(fmt.Errorf("reading the source %s: %w", p.Layout.Source, err), "see that source.where is valid SQL for every row")
	}
	return nil
}
