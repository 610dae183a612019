package server

import (
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/server/feed"
	"github.com/georefresh/georefresh/internal/tile"
)

func (s *Server) serveTile(w http.ResponseWriter, r *http.Request) {
	settings := s.runtime.Config().Serve // only once, since it looks at the file
	if !admit(w, r, settings) {
		return
	}
	y, isTile := strings.CutSuffix(r.PathValue("file"), ".mvt")
	if !isTile || r.URL.RawPath != "" { // no purge would find a needlessly escaped URL
		noSuchTile(w, r)
		return
	}
	at, ok := parseTile(r.PathValue("z"), r.PathValue("x"), y)
	if !ok {
		refuse(w, http.StatusBadRequest, "z must be from 0 to 24, and x and y from 0 to 2^z - 1, in plain digits")
		return
	}
	f, err := s.feeds.Get(r.PathValue("layer"))
	var got fetched
	if err == nil {
		got, err = s.fetch(r.Context(), f, at)
	}
	if err != nil {
		refuse(w, statusOf(err), err.Error())
		return
	}
	s.metrics.countTile(got)

	h := w.Header()
	h.Set("Georefresh-Batch", strconv.FormatInt(max(got.Batch, got.state.Batch), 10))
	h.Set("Georefresh-Cache", got.source())
	if got.Thinned {
		h.Set("Georefresh-Thinned", "true")
	}
	tags := at.AppendTags(make([]byte, 0, 1024), got.state.Layer.Name)
	h.Set("Surrogate-Key", string(tags))
	for i, c := range tags {
		if c == ' ' { // which no layer's name has
			tags[i] = ','
		}
	}
	h.Set("Cache-Tag", string(tags))
	setLifetimes(h, settings, got.keep)
	send(w, r, got)
}

func (f fetched) source() string {
	if f.hit {
		return "hit"
	}
	return "miss"
}

func noSuchTile(w http.ResponseWriter, _ *http.Request) {
	refuse(w, http.StatusNotFound, "a layer is at /tiles/NAME.json, and its tiles at /tiles/NAME/{z}/{x}/{y}.mvt")
}

// parseTile takes only one spelling of each tile, which is the one that is purged.
func parseTile(z, x, y string) (at tile.Tile, ok bool) {
	number := func(text string) int {
		if n, err := strconv.Atoi(text); err == nil && strconv.Itoa(n) == text {
			return n
		}
		return -1
	}
	at = tile.Tile{Z: number(z), X: number(x), Y: number(y)}
	return at, at.Z >= 0 && at.Z <= 24 && at.X>>at.Z == 0 && at.Y>>at.Z == 0
}

func statusOf(err error) int {
	_, noZoom := errors.AsType[zoomError](err)
	switch {
	case noZoom, errors.Is(err, feed.ErrUnknown), errors.Is(err, feed.ErrNotRun):
		return http.StatusNotFound
	case errors.Is(err, errRender):
		return http.StatusInternalServerError
	}
	return http.StatusServiceUnavailable
}

// setLifetimes tells browsers, which no purge reaches, apart from shared caches.
func setLifetimes(h http.Header, settings config.Serve, keep bool) {
	if !keep {
		h.Set("Cache-Control", "no-store")
		return
	}
	h.Set("Cache-Control", "no-cache")
	if seconds := int(settings.MaxAge.Seconds()); seconds > 0 {
		h.Set("Cache-Control", "max-age="+strconv.Itoa(seconds))
	}
	// A zero is sent too, or a proxy would fall back on a lifetime of its own.
	shared := strconv.Itoa(int(settings.SharedMaxAge.Seconds()))
	h.Set("Surrogate-Control", "max-age="+shared)
	h.Set("CDN-Cache-Control", "max-age="+shared)
	h.Set("X-Accel-Expires", shared)
}
