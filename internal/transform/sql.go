package transform

import (
	_ "embed"
	"slices"
	"strings"
	"text/template"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/target"
)

//go:embed stage.sql.tmpl
var stageSQL string

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"name": pg.Name, "literal": pg.Literal, "expression": pg.Expression, "valid": target.Valid, "hasPrefix": strings.HasPrefix,
}).Parse(stageSQL))

// statements are the templates of stage.sql.tmpl, filled in for one job and one table of staged rows.
type statements struct {
	stage, rest, requeue, payloads string
}

func (j Job) statements(into string) (s statements, err error) {
	l := j.Target.Layout
	shape, _ := l.Geometry.Shape()
	data := struct {
		config.Transform
		Layout                 *layout.Layout
		Attributes             []layout.Input
		SourceSRID, TargetSRID int
		Kind                   string
		SlowPath, Unsnapped    bool
		Neighbours, Into       string
	}{
		Transform: j.Config.Transform, Layout: l, SourceSRID: j.Config.Source.SRID, TargetSRID: j.Config.Target.SRID,
		Attributes: slices.DeleteFunc(slices.Clone(l.Inputs), l.IsShape),
		Kind:       shape.Kind, SlowPath: j.Slow, Neighbours: j.Target.Neighbours("r.shape", "r.key", j.Config.Transform.Snap, j.Stage.PipelineID),
		Into: into, Unsnapped: j.Unsnapped,
	}
	for name, text := range map[string]*string{"stage": &s.stage, "rest": &s.rest, "requeue": &s.requeue, "payloads": &s.payloads} {
		var sql strings.Builder
		if err := templates.ExecuteTemplate(&sql, name, data); err != nil {
			return s, err
		}
		*text = sql.String()
	}
	return s, nil
}
