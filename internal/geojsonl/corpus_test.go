//go:build corpus

package geojsonl_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/georefresh/georefresh/internal/testenv"
)

func TestLoadRealData(t *testing.T) {
	db := testenv.NewDB(t)
	for _, c := range []struct {
		table, file, marked, want string
	}{
		{"counties", "counties-2017a", "NOT ST_IsValid(geom)", "(3231,40)"},
		{"quakes", "quakes-2018-week", "ST_NDims(geom) = 3", "(1707,1707)"},
		{"rivers", "rivers", "geom IS NULL", "(1455,1)"},
	} {
		db.LoadGeoJSONL(c.table, testenv.Corpus(t, c.file+".geojsonl.gz"))
		assert.Equal(t, c.want, db.Text("SELECT (count(*), count(*) FILTER (WHERE "+c.marked+")) FROM "+c.table), c.file)
	}
}
