package check

import (
	"context"
	"fmt"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
)

const sampleRows = 1000

// SRIDs returns the SRID that a column's type demands, or else those of the
// source's first rows that match its `where`. It has 0 for a shape with none.
func SRIDs(ctx context.Context, db pg.DB, source config.Source, isTable bool, column pg.Column) ([]int, error) {
	if shape, _ := column.Shape(); shape.SRID != 0 {
		return []int{shape.SRID}, nil
	}
	// The rows are chosen before the condition applies, so that a rare match costs no scan.
	sample := fmt.Sprintf("%[1]s WHERE ctid = ANY (ARRAY(SELECT ctid FROM %[1]s LIMIT %d)) AND", source.Table.SQL(), sampleRows)
	if !isTable {
		sample = fmt.Sprintf("(SELECT * FROM %s LIMIT %d) %s WHERE", layout.From(source), sampleRows, pg.Name(source.Table.Name))
	}
	return pg.Values[int](ctx, db, fmt.Sprintf("SELECT DISTINCT ST_SRID(%[1]s::geometry) FROM %s NOT ST_IsEmpty(%[1]s::geometry) AND %[3]s ORDER BY 1",
		pg.Name(column.Name), sample, pg.Expression(source.Where)))
}

// srids warns of shapes that their SRID would make dead letters.
func (c *pipelineChecker) srids(ctx context.Context, p *pipeline.Pipeline) error {
	if p.Layout.Geometry.Expression != "" || p.Layout.GeometrySQL != "" || p.Layout.Carried { // each may well set the SRID
		return nil
	}
	settings := p.Config.Source
	settings.Table = p.Layout.Source
	found, err := SRIDs(ctx, c.source.pool, settings, p.Layout.SourceKind == "", p.Layout.SourceGeometry)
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
