package geojsonl_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/geojsonl"
	"github.com/georefresh/georefresh/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestLoadKeepsFeaturesAsTheyAre(t *testing.T) {
	db := testenv.NewDB(t)
	const input = `{"id":"007","properties":{"name":"Z"},"geometry":{"type":"Point","coordinates":[179.99999999999997,0.1,-3.5]}}

{"id":2,"properties":null,"geometry":null}
{"id":3,"properties":{},"geometry":{"type":"Polygon","coordinates":[[[0,0],[1,1],[1,0],[0,1],[0,0]]]}}`
	require.NoError(t, geojsonl.Load(t.Context(), db.Pool, `public."Odd name"`, strings.NewReader(input)))

	assert.Equal(t, []string{
		`007 {"name": "Z"} SRID=4326;POINT(179.99999999999997 0.1 -3.5)`,
		`2`,
		`3 {} SRID=4326;POLYGON((0 0,1 1,1 0,0 1,0 0))`,
	}, db.Texts(`SELECT concat_ws(' ', id, properties, ST_AsEWKT(geom, 17)) FROM "Odd name" ORDER BY id`))
}

func TestLoadReadsGzipOverSeveralStatements(t *testing.T) {
	db := testenv.NewDB(t)
	var input bytes.Buffer
	w := gzip.NewWriter(&input)
	for id := range 50 {
		fmt.Fprintf(w, `{"id":%d,"properties":{"pad":%q}}`+"\n", id, strings.Repeat("x", 100_000))
	}
	require.NoError(t, w.Close())

	assert.Error(t, geojsonl.Load(t.Context(), db.Pool, "cut", bytes.NewReader(input.Bytes()[:input.Len()-20])))
	require.NoError(t, geojsonl.Load(t.Context(), db.Pool, "whole", &input))
	assert.Equal(t, "(50,50)", db.Text("SELECT (count(*), count(DISTINCT id)) FROM whole"))
}

func TestLoadNamesABadLineAndLeavesNoTable(t *testing.T) {
	db := testenv.NewDB(t)
	err := geojsonl.Load(t.Context(), db.Pool, "t", strings.NewReader("{}\n{\"id\":\n"))
	assert.ErrorContains(t, err, "line 2")
	assert.Empty(t, db.Text("SELECT to_regclass('t')"))
}
