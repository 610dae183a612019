package console

import (
	"bytes"
	"encoding/json"
	"html/template"
	"net/http"
	"strings"

	"github.com/georefresh/georefresh/web"
)

// page serves index.html, which loads MapLibre from the folder at a URL, or else from the default place.
func page(folder string) http.Handler {
	elsewhere := folder != ""
	if !elsewhere && mapLibreEmbedded() {
		folder = "./maplibre/"
	} else if !elsewhere {
		folder, elsewhere = mapLibreCDN, true
	}
	folder = strings.TrimSuffix(folder, "/") + "/"

	script := folder + mapLibre.Script.Name
	imports, _ := json.Marshal(map[string]map[string]string{ // strings cannot fail
		"imports":   {"maplibre-gl": script},
		"integrity": {script: mapLibre.Script.Integrity},
	})
	var html bytes.Buffer
	err := template.Must(template.ParseFS(web.Files, "console/index.html")).Execute(&html, map[string]any{
		"Folder": folder, "MapLibre": mapLibre,
		"ImportMap": template.HTML(`<script type="importmap">` + string(imports) + `</script>`),
	})
	if err != nil {
		panic(err) // The template is embedded, and the tests run it.
	}

	allow := func(file pinned) string {
		if elsewhere {
			return " " + folder + file.Name
		}
		return ""
	}
	policy := strings.Join([]string{
		"default-src 'none'",
		"script-src 'self' '" + integrity(imports) + "'" + allow(mapLibre.Script),
		"style-src 'self'" + allow(mapLibre.Style),
		"connect-src 'self'" + allow(mapLibre.Worker),
		"worker-src blob:", // A worker's URL takes no hash, so the page fetches the code with one.
		"img-src 'self' data:",
		"base-uri 'none'", "form-action 'none'", "frame-ancestors 'none'",
	}, "; ")
	serve := file("text/html; charset=utf-8", html.Bytes())
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("Referrer-Policy", "no-referrer")
		serve.ServeHTTP(w, req)
	})
}
