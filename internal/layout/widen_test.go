package layout

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/georefresh/georefresh/internal/pg"
)

func typed(sql string) pg.Column {
	bare := regexp.MustCompile(`\(.*\)`).ReplaceAllString(sql, "")
	return pg.Column{Name: "c", Type: sql, Bare: bare}
}

func TestEachTypeHoldsThoseBeforeItAndNoneAfter(t *testing.T) {
	for _, chain := range [][]string{
		{"smallint", "integer", "bigint", "numeric(19,0)", "numeric(22,2)", "numeric"},
		{"smallint", "real", double, "numeric"},
		{"numeric(5,2)", "numeric(6,2)", "numeric(8,4)"},
		{"character varying(5)", "character varying(50)", "text"},
		{"date", "timestamp(0) without time zone", timestamp, timestamptz},
		{"integer[]", "bigint[]"},
		{"character varying(5)[]", "character varying(6)[]", "text[]"},
		{"geometry(Polygon,4326)", "geometry(MultiPolygon,4326)", "geometry(Geometry,4326)", "geometry"},
	} {
		for i, narrow := range chain {
			for j, wide := range chain {
				assert.Equal(t, j >= i, new(Layout).Holds(typed(wide), typed(narrow)), "%s holds %s", wide, narrow)
			}
		}
	}
}

func TestOtherChangesAreNoWidening(t *testing.T) {
	for _, change := range [][2]string{
		{"integer", "text"}, {"integer", "real"}, {"integer", "numeric(9,0)"}, {"bigint", double}, {double, "numeric(30,10)"},
		{"numeric(8,2)", "numeric(8,4)"}, {"numeric(8,2)", "numeric(12,1)"}, {"integer", "integer[]"}, {"bit(2)", "bit(3)"},
		{"geometry(Point,4326)", "geometry(Point,3857)"}, {"geometry(Point,4326)", "geometry(PointZ,4326)"}, {"geometry", "geography"},
	} {
		assert.False(t, new(Layout).Holds(typed(change[1]), typed(change[0])), change)
	}
	assert.True(t, (&Layout{Carried: true}).Holds(typed(double), typed("bigint")), "but a guessed type follows its values")
}

func TestOnlyANumberTellsARename(t *testing.T) {
	for number, says := range map[int16]string{0: `has lost its column "c"`, 2: `has renamed its column "c" to "d"`} {
		l := &Layout{Inputs: []Input{{Column: pg.Column{Name: "c", Type: "text", Number: number}}}}
		now := &pg.Relation{Columns: []pg.Column{{Name: "d", Type: "text", Number: number}}}
		assert.ErrorContains(t, l.Drift("p", now), says)
		assert.Equal(t, number != 0, l.Following(now).Inputs[0].Name == "d")
	}
}
