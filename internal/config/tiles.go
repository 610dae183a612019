package config

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/georefresh/georefresh/internal/tile"
)

// The choices of tiles.dirty.
const (
	DirtyExact  = "exact"
	DirtyShapes = "shapes"
)

// Tiles describes a layer's tiles and the caches that hold them.
type Tiles struct {
	MinZoom    int      `yaml:"minzoom"`
	MaxZoom    int      `yaml:"maxzoom"`
	Buffer     int      `yaml:"buffer"`
	Properties []string `yaml:"properties"` // nil: every column
	Dirty      string   `yaml:"dirty"`
	Purge      []Cache  `yaml:"purge"`

	// PublicURL is where maps get a tile, and OriginURL where it is rendered, behind every cache.
	PublicURL string `yaml:"public_url"`
	OriginURL string `yaml:"origin_url"`
	// TileJSON is the URL at which the tile server describes the layer.
	TileJSON string `yaml:"tilejson"`
	// LiveAfter names the caches that must have a purge before open maps are told of it.
	LiveAfter []string `yaml:"live_after"`
}

// Grid returns the zooms and the buffer.
func (t Tiles) Grid() tile.Grid {
	return tile.Grid{MinZoom: t.MinZoom, MaxZoom: t.MaxZoom, Buffer: t.Buffer}
}

func (t *Tiles) derive(folder string, follow bool) {
	var proxies []string
	for i := range t.Purge {
		c := &t.Purge[i]
		c.derive(folder, follow)
		if c.IsProxy() {
			proxies = append(proxies, c.Name)
		}
	}
	if t.LiveAfter == nil { // or else a map would ask them for a tile before they have dropped it
		t.LiveAfter = proxies
	}
}

func (r *reader) tiles(at string, t Tiles) {
	within(r, at+".minzoom", t.MinZoom, 0, 24)
	within(r, at+".maxzoom", t.MaxZoom, min(t.MinZoom, 24), 24)
	within(r, at+".buffer", t.Buffer, 0, 4096)
	r.columns(at+".properties", t.Properties)
	r.oneOf(at+".dirty", t.Dirty, DirtyExact, DirtyShapes)

	seen := map[string]bool{}
	for i, c := range t.Purge {
		at := fmt.Sprintf("%s.purge[%d]", at, i)
		r.cache(at, c)
		within(r, at+".repurge", *c.Repurge, 0, time.Hour)
		r.cacheNames(at+".after", c.After, seen, "that comes earlier in the list, which runs from the origin outward")
		if seen[c.Name] {
			r.reportf(at, "repeats an earlier cache; give each its own `name`")
		}
		seen[c.Name] = true
	}
	if r.lines[at+".live_after"] != 0 {
		r.cacheNames(at+".live_after", t.LiveAfter, seen, "under purge")
	}

	for key, template := range map[string]string{"public_url": t.PublicURL, "origin_url": t.OriginURL} {
		if template != "" {
			r.tileURL(at+"."+key, template)
		}
	}
	if t.OriginURL != "" && t.PublicURL == "" {
		r.reportf(at+".origin_url", "is only of use with a public_url to compare it with")
	}
	if t.TileJSON != "" {
		r.httpURL(at+".tilejson", t.TileJSON)
	}
}

func (r *reader) cacheNames(at string, names []string, known map[string]bool, where string) {
	for i, name := range names {
		if !known[name] {
			r.reportf(at, "%q is not the `name` of a cache %s", name, where)
		} else if slices.Contains(names[:i], name) {
			r.reportf(at, "names the cache %q twice", name)
		}
	}
}

func (r *reader) httpURL(at, address string) {
	if u, err := url.Parse(address); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		r.reportf(at, "must be an http or https URL")
	}
}

func (r *reader) tileURL(at, template string) {
	if err := tile.Template(template).Check(); err != nil {
		r.reportf(at, "%v", err)
	} else if r.httpURL(at, tile.Template(template).Of(tile.Tile{})); strings.Contains(template, "#") {
		r.reportf(at, "must not have a #")
	}
}
