package tilejson

import (
	"compress/gzip"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const martin = `{"tilejson": "3.0.0", "tiles": ["http://tiles/t/{z}/{x}/{y}"], "name": "t", "description": "live.t.geom",
	"vector_layers": [{"id": "t", "fields": {"name": "text", "id": "int8"}}]}`

var martinLayers = []Layer{{ID: "t", MaxZoom: 30, OpenEnded: true, Fields: []string{"id", "name"}}}

func TestParse(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		want []Layer
	}{
		"Martin's table":    {martin, martinLayers},
		"a BOM and CRLF":    {"\ufeff" + strings.ReplaceAll(martin, "\n", "\r\n"), martinLayers},
		"Martin's function": {`{"tilejson": "3.0.0", "tiles": [], "maxzoom": 14}`, []Layer{{MaxZoom: 14}}},
		"pg_tileserv": {
			`{"id": "live.t", "tileurl": "http://tiles/live.t/{z}/{x}/{y}.pbf", "minzoom": 0, "maxzoom": 22, "properties": [{"name": "name", "type": "text"}]}`,
			[]Layer{{ID: "live.t", MaxZoom: 22, Fields: []string{"name"}}},
		},
		"tegola": {
			`{"tilejson": "2.1.0", "name": null, "minzoom": 2, "maxzoom": 20, "vector_layers": [{"id": "a", "minzoom": 2, "maxzoom": 9}, {"id": "b", "minzoom": 10, "maxzoom": 20}]}`,
			[]Layer{{ID: "a", MinZoom: 2, MaxZoom: 9}, {ID: "b", MinZoom: 10, MaxZoom: 20}},
		},
		"the default of 2.1": {`{"tilejson": "2.1.0", "maxzoom": null}`, []Layer{{MaxZoom: 22, OpenEnded: true}}},
		"the default of 2.2": {`{"tilejson": "2.2.0"}`, []Layer{{MaxZoom: 30, OpenEnded: true}}},
		"a layer beyond the whole": {
			`{"minzoom": 4, "maxzoom": 14, "vector_layers": [{"id": "a", "minzoom": 0, "maxzoom": 22, "fields": {}}]}`,
			[]Layer{{ID: "a", MinZoom: 4, MaxZoom: 14, Fields: []string{}}},
		},
		"only the layer has zooms": {`{"vector_layers": [{"id": "a", "maxzoom": 12}]}`, []Layer{{ID: "a", MaxZoom: 12}}},
		"other spellings of zooms": {`{"tiles": [], "minzoom": "3", "maxzoom": 14.0}`, []Layer{{MinZoom: 3, MaxZoom: 14}}},
		"keys of a server's own":   {`{"tiles": [], "maxzoom": 0, "id": 7, "properties": {"a": 1}}`, []Layer{{}}},
	} {
		got, err := Parse([]byte(c.text))
		require.NoError(t, err, name)
		require.Equal(t, c.want, got, name)
	}
}

func TestParseSaysWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		" \n":                                    "it is empty",
		"<!doctype html>":                        "HTML",
		"\xff\xfe{\x00}\x00":                     "not UTF-8",
		"{\n\"tiles\": [],\n}":                   "not valid JSON, at line 3",
		martin[:60]:                              "not valid JSON",
		"[]":                                     "not a JSON object",
		"null":                                   "none of",
		`{"version": 8, "sources": {}}`:          "none of",
		`{"tiles": {"t": {}}}`:                   `"tiles" cannot be a JSON object`,
		`{"tiles": [], "maxzoom": true}`:         `"maxzoom" cannot be a JSON bool`,
		`{"tiles": [], "maxzoom": "deep"}`:       "maxzoom",
		`{"tiles": [], "maxzoom": 14.5}`:         "maxzoom is 14.5",
		`{"tiles": [], "maxzoom": 1e999}`:        "from 0 to 30",
		`{"tiles":[],"minzoom":9,"maxzoom":3}`:   "minzoom, 9, is above maxzoom, 3",
		`{"vector_layers": [{"minzoom": -1}]}`:   "minzoom is -1",
		`{"vector_layers": [{"fields": ["a"]}]}`: `"vector_layers.fields" cannot be a JSON array`,
	} {
		_, err := Parse([]byte(text))
		require.ErrorContains(t, err, want, text)
	}
}

func TestFetch(t *testing.T) {
	const secret = "hunter2"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Referer())
		switch strings.TrimPrefix(r.URL.Path, "/"+secret) {
		case "/guarded":
			if _, password, _ := r.BasicAuth(); password == secret && r.FormValue("key") == secret {
				fmt.Fprint(w, martin)
			}
		case "/moved":
			http.Redirect(w, r, "/zipped", http.StatusFound)
		case "/zipped":
			w.Header().Set("Content-Encoding", "gzip")
			zipped := gzip.NewWriter(w)
			defer zipped.Close()
			fmt.Fprint(zipped, martin)
		case "/loop":
			http.Redirect(w, r, r.URL.String(), http.StatusFound)
		case "/large":
			fmt.Fprint(w, martin, strings.Repeat(" ", maxMegabytes<<20))
		case "/stalls":
			assert.NoError(t, http.NewResponseController(w).Flush())
			<-r.Context().Done()
		case "/breaks":
			panic(http.ErrAbortHandler)
		default:
			http.Error(w, "no "+r.URL.String(), http.StatusNotFound)
		}
	}))
	defer server.Close()
	at := func(path string) string {
		return fmt.Sprintf("http://me:%[1]s@%[2]s/%[1]s/%[3]s?key=%[1]s", secret, server.Listener.Addr(), path)
	}
	fails := func(ctx context.Context, address, want string) {
		_, err := Fetch(ctx, address)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), secret)
	}

	for _, path := range []string{"guarded", "moved"} {
		layers, err := Fetch(t.Context(), at(path))
		require.NoError(t, err)
		require.Equal(t, martinLayers, layers)
	}
	for path, want := range map[string]string{"absent": "404 Not Found", "loop": "302 Found", "large": "larger than 8 MB", "breaks": "no whole HTTP response"} {
		fails(t.Context(), at(path), want)
	}
	fails(t.Context(), strings.Replace(at("guarded"), "http", "https", 1), "does not speak HTTPS")
	brief, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	fails(brief, at("stalls"), "did not answer in time")
}
