package rollup

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
)

func TestTheColumnsThatSQLMayGiveAway(t *testing.T) {
	l := &layout.Layout{Target: config.Table{Name: "quakes"}}
	for _, name := range []string{"mag", "magnitude", `a "b"`} {
		l.Fields = append(l.Fields, layout.Field{Column: pg.Column{Name: name}})
	}
	for sql, want := range map[string][]string{
		"count(*)":                            nil,
		"max(MAG)":                            {"mag"},
		"count(*) FILTER (WHERE magnitude>1)": {"magnitude"},
		`"a ""b"""`:                           {`a "b"`},
		`"quakes" . mag`:                      {"mag"},
		"quakes":                              l.FieldNames(),
		"max(to_jsonb(quakes.*)::text)":       l.FieldNames(),
	} {
		assert.Equal(t, want, named(l, sql), sql)
	}
}
