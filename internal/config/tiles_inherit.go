package config

import (
	"slices"
	"strings"
)

// TilesFor returns what a rollup's layer of that name takes from the pipeline's tiles.
//
// It gets the caches that are sure to hold it too, or that are told the layer's name with each
// purge. Any other stands before a tile server that may know nothing of it.
func (p *Pipeline) TilesFor(layer string) Tiles {
	own, move := p.Tiles, renaming{from: p.Name, to: layer}
	t := Tiles{MinZoom: own.MinZoom, MaxZoom: own.MaxZoom, Buffer: own.Buffer, Dirty: own.Dirty, LiveAfter: []string{}}

	// standIns has, for each of the pipeline's caches, itself if it is inherited, and else those behind it that are.
	standIns := map[string][]string{}
	for _, c := range own.Purge {
		var behind []string
		for _, inner := range c.After {
			behind = append(behind, standIns[inner]...)
		}
		slices.Sort(behind)
		c.After = slices.Compact(behind)
		if standIns[c.Name] = c.After; !move.cache(&c) {
			continue
		}
		standIns[c.Name], t.Purge = []string{c.Name}, append(t.Purge, c)
		if slices.Contains(own.LiveAfter, c.Name) {
			t.LiveAfter = append(t.LiveAfter, c.Name)
		}
	}
	if t.PublicURL = move.url(own.PublicURL); t.PublicURL != "" {
		t.OriginURL = move.url(own.OriginURL)
	}
	return t
}

// renaming points a pipeline's addresses at another layer.
type renaming struct{ from, to string }

// url returns "" unless the template is a route of `georefresh serve`.
func (r renaming) url(template string) string {
	route := func(layer string) string { return "/tiles/" + layer + "/{z}/{x}/{y}.mvt" }
	before, after, found := strings.Cut(template, route(r.from))
	if !found {
		return ""
	}
	return before + route(r.to) + after
}

// cache reports whether a cache can be inherited, and then leaves it with the other layer's URLs.
func (r renaming) cache(c *Cache) bool {
	if c.TakesEachBatch() {
		return true
	}
	var urls []string
	for _, template := range c.Templates() {
		if url := r.url(template); url != "" {
			urls = append(urls, url)
		}
	}
	c.URL, c.URLs, c.LayerKey = "", urls, ""
	return c.IsProxy() && (len(urls) > 0 || c.Type == CacheFastly && c.Tags)
}
