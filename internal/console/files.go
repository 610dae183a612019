package console

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"time"

	"github.com/georefresh/georefresh/web"
)

// contentTypes are the kinds of file that are served. A machine's own table may lack some, or have them wrong.
var contentTypes = map[string]string{
	".js":  "text/javascript; charset=utf-8",
	".mjs": "text/javascript; charset=utf-8",
	".css": "text/css; charset=utf-8",
	".svg": "image/svg+xml",
	".ts":  "text/plain; charset=utf-8",
	".txt": "text/plain; charset=utf-8",
}

// files serves an embedded folder by the last part of a request's path.
func files(dir string) http.Handler {
	handlers := map[string]http.Handler{}
	entries, _ := web.Files.ReadDir(dir) // go:embed has vouched for the folder
	for _, entry := range entries {
		content, err := fs.ReadFile(web.Files, path.Join(dir, entry.Name()))
		if kind := contentTypes[path.Ext(entry.Name())]; err == nil && kind != "" {
			handlers[entry.Name()] = file(kind, content)
		}
	}
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if h := handlers[path.Base(req.URL.Path)]; h != nil {
			h.ServeHTTP(w, req)
		} else {
			http.NotFound(w, req)
		}
	})
}

// file has browsers revalidate, so that they never mix the files of two versions.
func file(contentType string, content []byte) http.Handler {
	etag := fmt.Sprintf(`"%.12x"`, sha256.Sum256(content))
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.Header().Set("Cache-Control", "no-cache")
		w.Header().Set("ETag", etag)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		http.ServeContent(w, req, "", time.Time{}, bytes.NewReader(content))
	})
}
