package transform

import (
	"cmp"
	"embed"
	"slices"
	"strings"
	"text/template"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/target"
)

//go:embed *.sql.tmpl
var files embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"name": pg.Name, "literal": pg.Literal, "expression": pg.Expression, "valid": target.Valid, "hasPrefix": strings.HasPrefix,
}).ParseFS(files, "*.sql.tmpl"))

// data is what the templates are filled in with.
type data struct {
	config.Transform
	Layout     *layout.Layout
	Attributes []layout.Input
	// PlainSRID is the one that most of the source's shapes can be expected to have.
	SourceSRID, PlainSRID, TargetSRID int
	Kind, Neighbours                  string
	SlowPath, Unsnapped, NoDeletes    bool
	// Rows is the relation to read, Into the table of staged rows, and Number the stage.
	Rows, Into string
	Number     int64
}

func (j Job) data() data {
	l := j.Target.Layout
	from, _ := l.SourceGeometry.Shape()
	to, _ := l.Geometry.Shape()
	plain := cmp.Or(j.Config.Source.SRID, from.SRID, j.Config.Target.SRID)
	return data{
		Transform: j.Config.Transform, Layout: l, Attributes: slices.DeleteFunc(slices.Clone(l.Inputs), l.IsShape),
		SourceSRID: j.Config.Source.SRID, PlainSRID: plain, TargetSRID: j.Config.Target.SRID,
		Kind: to.Kind, Neighbours: j.Target.Neighbours("r.shape", "r.key", j.Config.Transform.Snap, j.Stage.PipelineID),
		SlowPath: j.Slow, Unsnapped: j.Unsnapped, NoDeletes: j.NoDeletes,
		Rows: "georefresh_source WHERE georefresh_n = ANY ($1::integer[])",
	}
}

// over makes the templates read a local source's rows, and not those that have landed.
func (d data) over(rows *source.Query) data {
	d.Rows = "(SELECT 0 AS georefresh_n, * FROM (" + rows.SQL + ") r) georefresh_source"
	return d
}

func (d data) fill(name string) (string, error) {
	var sql strings.Builder
	err := templates.ExecuteTemplate(&sql, name, d)
	return sql.String(), err
}

// statements are the templates of stage.sql.tmpl, filled in for one job and one table of staged rows.
type statements struct {
	stage, rest, requeue, payloads string
}

func (j Job) statements(into string) (s statements, err error) {
	d := j.data()
	d.Into = into
	for name, text := range map[string]*string{"stage": &s.stage, "rest": &s.rest, "requeue": &s.requeue, "payloads": &s.payloads} {
		if *text, err = d.fill(name); err != nil {
			return s, err
		}
	}
	return s, nil
}
