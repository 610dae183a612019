package setup

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/check"
)

func TestCheckHoldsThePurgesAgainstTheTileServer(t *testing.T) {
	f := setup(t, `ALTER TABLE t ADD kind text;
		CREATE TABLE generated (id bigint PRIMARY KEY, name text, geom geometry(Point, 4326),
			label text GENERATED ALWAYS AS (upper(name)) STORED, fid int GENERATED ALWAYS AS IDENTITY)`)
	layer := func(fields string) string {
		return `{"tilejson": "3.0.0", "maxzoom": 14, "vector_layers": [{"id": "any", "fields": {` + fields + `}}]}`
	}
	const several = `{"tilejson": "3.0.0", "maxzoom": 18, "vector_layers": [
		{"id": "roads", "fields": {"kind": ""}}, {"id": "composite_active", "minzoom": 3, "maxzoom": 15, "fields": {"name": ""}}]}`
	cases := map[string]struct {
		document, fragment, target, tiles string
		warnings                          []string
	}{
		"fits":     {document: layer(`"id": "", "name": "", "computed": ""`), tiles: "properties: [name]"},
		"every":    {document: layer(`"name": "", "kind": ""`)},
		"unlisted": {document: layer(`"name": "", "kind": ""`), tiles: "properties: [name]", warnings: []string{`has "kind", whose changes purge nothing; add it to tiles.properties`}},
		"whole":    {document: layer(`"is_active": "", "batch_id": ""`), tiles: "properties: []", warnings: []string{`publish the view public.whole_active`}},
		"hard":     {document: layer(`"batch_id": ""`), target: "deletes: hard", warnings: []string{`has "batch_id", which changes`}},
		"generated": {
			document: layer(`"label": "", "fid": ""`), tiles: "properties: [name]", warnings: []string{`has "label", which the pipeline does not write`},
		},
		"martin": {
			document: `{"tilejson": "3.0.0", "vector_layers": [{"id": "a", "fields": {}}]}`, tiles: "minzoom: 2",
			warnings: []string{"zooms 0 to 1, which are never purged; set tiles.minzoom to 0", "states no maxzoom, and so has tiles at zooms 15 to 30"},
		},
		"tileserv": {
			document: `{"id": "public.a", "tileurl": "x", "minzoom": 0, "maxzoom": 22, "properties": [{"name": "kind"}]}`, tiles: "properties: [name]",
			warnings: []string{"or tiles.maxzoom to 22", `has "kind"`},
		},
		"tegola": {
			document: `{"tilejson": "2.1.0", "maxzoom": 14, "vector_layers": [{"id": "a"}]}`, tiles: "properties: [name]", warnings: []string{"does not list its fields"},
		},
		"composite": {document: several, tiles: "minzoom: 3, properties: [name]", warnings: []string{`"composite_active" has tiles at zoom 15,`}},
		"unclear":   {document: several, warnings: []string{`has the layers "roads", "composite_active", and it is not clear`}},
		"chosen":    {document: several, fragment: "#roads", tiles: "maxzoom: 18, properties: [name]", warnings: []string{`"roads" has "kind"`}},
		"page":      {document: "<html>", warnings: []string{"cannot be read (it is HTML or XML)"}},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, cases[r.URL.Path[1:]].document) }))
	defer server.Close()
	pipeline := func(name, target, address, tiles string) string {
		return fmt.Sprintf("%[1]s: {source: {table: t}, target: {table: public.%[1]s, %s}, tiles: {tilejson: %q, %s}}\n", name, target, address, tiles)
	}
	text := pipeline("down", "", "http://me:hunter2@"+hangsUp(t)+"/hunter2?key=hunter2", "")
	for name, c := range cases {
		text += pipeline(name, c.target, server.URL+"/"+name+c.fragment, c.tiles)
	}
	f.Configure(text)

	found := f.check(0)
	found.require(t, check.Warning, "cannot be read", "tiles.tilejson")
	require.NotContains(t, fmt.Sprint(found), "hunter2")
	for name, c := range cases {
		own := slices.DeleteFunc(slices.Clone(found), func(f check.Finding) bool { return f.Pipeline != name || f.Level != check.Warning })
		require.Len(t, own, len(c.warnings), name)
		for _, warning := range c.warnings {
			own.require(t, check.Warning, warning)
		}
	}
}
