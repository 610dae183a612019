package config

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"time"

	"golang.org/x/net/http/httpguts"
)

// The types of cache.
const (
	CacheList    = "list"
	CacheWebhook = "webhook"
)

// Cache is one place that is told of dirty tiles.
type Cache struct {
	Type string `yaml:"type"`
	Name string `yaml:"name"`
	// After names the caches between this one and the origin, which get each purge first.
	After []string `yaml:"after"`
	// Repurge is how long after a purge it is sent once more, to remove what a
	// render that was in flight has stored since. Zero means never. It is not nil once loaded.
	Repurge *time.Duration `yaml:"repurge"`

	MaxTiles  int64             `yaml:"max_tiles"`
	Dir       string            `yaml:"dir"`
	Retention time.Duration     `yaml:"retention"`
	URL       string            `yaml:"url"`
	Secret    string            `yaml:"secret"`
	Headers   map[string]string `yaml:"headers"`
}

// TakesEachBatch reports whether the cache is told of every batch by itself.
// Any other gets all that it is behind on as one purge.
func (c Cache) TakesEachBatch() bool { return c.Type == CacheList || c.Type == CacheWebhook }

// TileURLs returns the templates, with {z}, {x} and {y}, at which a GET fetches a tile through this cache.
func (c Cache) TileURLs() []string { return nil }

func (c *Cache) derive(folder string) {
	// A cache's name holds its place in the outbox, so the default follows
	// neither its position in the list nor the folder that the file is in.
	place := sha256.Sum256([]byte(c.Dir + c.URL))
	c.Name = cmp.Or(c.Name, fmt.Sprintf("%s-%x", c.Type, place[:3]))
	if c.Repurge == nil {
		c.Repurge = new(time.Duration(0))
	}

	switch c.Type {
	case CacheList:
		c.MaxTiles = cmp.Or(c.MaxTiles, 2_000_000)
		c.Retention = cmp.Or(c.Retention, week)
		if c.Dir != "" && !filepath.IsAbs(c.Dir) {
			c.Dir = filepath.Join(folder, c.Dir)
		}
	case CacheWebhook:
		c.MaxTiles = cmp.Or(c.MaxTiles, 100_000)
	}
}

func (r *reader) cache(at string, c Cache) {
	switch c.Type {
	case CacheList:
		r.required(at+".dir", c.Dir)
		within(r, at+".retention", c.Retention, time.Second, 5200*week)
		r.absent(at, "is not a setting of a list", "url", "secret", "headers")
	case CacheWebhook:
		r.httpURL(at+".url", c.URL)
		for name, value := range c.Headers {
			if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
				r.reportf(at+".headers."+name, "has a character that HTTP does not allow in a header")
			}
		}
		r.absent(at, "is not a setting of a webhook", "dir", "retention")
	default:
		r.oneOf(at+".type", c.Type, CacheList, CacheWebhook)
		return
	}
	within(r, at+".max_tiles", c.MaxTiles, 1, 1e9)
	if !safeName.MatchString(c.Name) {
		r.reportf(at+".name", nameRule)
	}
}
