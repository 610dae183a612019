package console

import (
	"crypto/sha512"
	"encoding/base64"
	"io/fs"

	"github.com/georefresh/georefresh/web"
)

// The version is that of web/package.json. A test holds it and the hashes against the npm package.
const (
	mapLibreVersion = "6.22.0"
	mapLibreCDN     = "https://cdn.jsdelivr.net/npm/maplibre-gl@" + mapLibreVersion + "/dist/"
)

// pinned is a file that a browser takes only if it has the hash.
type pinned struct{ Name, Integrity string }

// mapLibre is all of MapLibre that the page loads.
var mapLibre = struct{ Script, Worker, Style pinned }{
	Script: pinned{"maplibre-gl.mjs", "sha384-b/+WndgAfRx18rL8sxDgBQxaX8wwW5DoPPgbnWVjMsnTEEEIQYduyRhrDkAJRZmj"},
	Worker: pinned{"maplibre-gl-worker.mjs", "sha384-Tn2t8J83he9JYuGmgZ+EfG2zKMMSR4G0aeEly77McqDiUiAlhUKOBvJM0lGKy7bj"},
	Style:  pinned{"maplibre-gl.css", "sha384-JF+nm1xJ1Wse+O5mj+7zpKoPWmNhYx6UJf/zX+dqkO6GfbdjW/xnduVFSSPStPdA"},
}

// mapLibreEmbedded is false also for a copy that an earlier version of the repository left behind.
func mapLibreEmbedded() bool {
	for _, file := range []pinned{mapLibre.Script, mapLibre.Worker, mapLibre.Style} {
		content, err := fs.ReadFile(web.Files, "maplibre/"+file.Name)
		if err != nil || integrity(content) != file.Integrity {
			return false
		}
	}
	return true
}

func integrity(content []byte) string {
	sum := sha512.Sum384(content)
	return "sha384-" + base64.StdEncoding.EncodeToString(sum[:])
}
