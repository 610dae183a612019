package server

import (
	"net/http"
	"strconv"
	"strings"
	"time"
)

// send writes a tile in the encoding that the client takes, unless it has the tile already.
func send(w http.ResponseWriter, r *http.Request, got fetched) {
	gzipped := got.Size > 0 && takesGzip(r)
	etag, size := `"`+got.Digest+`"`, got.Size
	if gzipped {
		etag, size = `"`+got.Digest+`-gzip"`, len(got.Gzipped)
	}
	h := w.Header()
	h.Add("Vary", "Accept-Encoding")
	h.Set("ETag", etag)
	h.Set("Last-Modified", got.lastModified().UTC().Format(http.TimeFormat))
	if unchanged(r, etag, got.At) {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	h.Set("Content-Type", "application/vnd.mapbox-vector-tile")
	h.Set("Content-Length", strconv.Itoa(size))
	if gzipped {
		h.Set("Content-Encoding", "gzip")
	}
	// A write fails only when the client has gone.
	switch {
	case r.Method == http.MethodHead:
	case gzipped:
		_, _ = w.Write(got.Gzipped)
	default:
		_ = got.WritePlain(w)
	}
}

// lastModified is a whole second at which the tile is known to have had these
// bytes, if there is one yet. Until then it is a time before the render, which
// earns no 304, since the tile may change again within that second.
func (f fetched) lastModified() time.Time {
	before := f.At.Truncate(time.Second)
	if after := before.Add(time.Second); f.state.Settled.After(after) {
		return after
	}
	return before
}

func unchanged(r *http.Request, etag string, rendered time.Time) bool {
	if known := r.Header.Values("If-None-Match"); known != nil {
		for candidate := range strings.SplitSeq(strings.Join(known, ","), ",") {
			if candidate = strings.TrimSpace(candidate); candidate == "*" || strings.TrimPrefix(candidate, "W/") == etag {
				return true
			}
		}
		return false
	}
	text := r.Header.Get("If-Modified-Since")
	if text == "" {
		return false
	}
	since, err := http.ParseTime(text)
	return err == nil && since.After(rendered)
}

func takesGzip(r *http.Request) (takes bool) {
	for offer := range strings.SplitSeq(strings.ToLower(strings.Join(r.Header.Values("Accept-Encoding"), ",")), ",") {
		coding, weight, weighted := strings.Cut(offer, ";")
		wanted := true
		if weighted {
			q, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(weight), "q="), 64)
			wanted = err != nil || q > 0
		}
		switch strings.TrimSpace(coding) {
		case "gzip":
			return wanted
		case "*":
			takes = wanted
		}
	}
	return takes
}
