// Package console serves the page that shows the pipelines on a live map, and
// the browser module. It changes nothing, and needs no Temporal.
package console

import (
	"encoding/json"
	"errors"
	"net/http"

	"github.com/georefresh/georefresh/internal/pipeline"
)

// DefaultTemporalUI is where Temporal's development server has its UI.
const DefaultTemporalUI = "http://localhost:8233"

// Options say what the page links to and loads.
type Options struct {
	// TemporalUI is the address of Temporal's UI. Without it, batches are not links.
	TemporalUI string
	// Namespace is Temporal's; the default is "default".
	Namespace string
	// MapLibre is the URL of a copy of the npm package's folder dist. The default
	// is the embedded copy, or else a CDN's.
	MapLibre string
}

var errNoPipeline = errors.New("the configuration has no such pipeline")

// New returns the handler of the page at /, its assets, and /api/. All that the
// page asks for has a relative URL, so it works under any prefix.
func New(r *pipeline.Runtime, o Options) http.Handler {
	reports := newReporter(r, o)
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", page(o.MapLibre))
	mux.Handle("GET /console/{file}", files("console"))
	mux.Handle("GET /maplibre/{file}", files("maplibre"))
	mux.Handle("GET /live/{file}", Module())
	mux.HandleFunc("GET /api/pipelines", func(w http.ResponseWriter, req *http.Request) {
		report, err := reports.overview(req.Context())
		answer(w, report, err)
	})
	mux.HandleFunc("GET /api/pipelines/{name}/letters", func(w http.ResponseWriter, req *http.Request) {
		letters, err := reports.letters(req.Context(), req.PathValue("name"))
		answer(w, letters, err)
	})
	return mux
}

// Module returns the handler of the browser module's files, in whatever folder
// it is mounted. The one to import is georefresh-live.js.
func Module() http.Handler { return files("live") }

func answer(w http.ResponseWriter, value any, err error) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if err != nil {
		code := http.StatusServiceUnavailable
		if errors.Is(err, errNoPipeline) {
			code = http.StatusNotFound
		}
		w.WriteHeader(code)
		value = map[string]string{"error": err.Error()}
	}
	_ = json.NewEncoder(w).Encode(value) // It fails only if the browser has gone.
}
