package config

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// The types of cache.
const (
	CacheList        = "list"
	CacheWebhook     = "webhook"
	CacheVarnish     = "varnish"
	CacheNginx       = "nginx"
	CacheDisk        = "disk"
	CacheGeoWebCache = "geowebcache"
	CacheFastly      = "fastly"
	CacheCloudflare  = "cloudflare"
	CacheMartin      = "martin"
)

// The choices of a proxy's setup: the configuration in deploy/, or any other.
const (
	SetupShipped = "shipped"
	SetupOwn     = "own"
)

// defaultRepurge outlasts the 10 s that the shipped proxies give a render.
const defaultRepurge = 15 * time.Second

// Cache is one place that is told of dirty tiles. cacheKinds says which keys each type has.
type Cache struct {
	Type string `yaml:"type"`
	Name string `yaml:"name"`
	// After names the caches between this one and the origin, which get each purge first.
	After []string `yaml:"after"`
	// Repurge is how long after a purge it is sent once more, to remove what a
	// render that was in flight has stored since. Zero means never. It is not nil once loaded.
	Repurge *time.Duration `yaml:"repurge"`

	Rate     Rate  `yaml:"rate"`
	MaxTiles int64 `yaml:"max_tiles"`

	URL      string            `yaml:"url"`
	URLs     []string          `yaml:"urls"`
	Replicas []string          `yaml:"replicas"`
	Headers  map[string]string `yaml:"headers"`
	Setup    string            `yaml:"setup"`
	Secret   string            `yaml:"secret"`

	Dir       string        `yaml:"dir"`
	Path      string        `yaml:"path"`
	Paths     []string      `yaml:"paths"`
	Retention time.Duration `yaml:"retention"`

	API      string   `yaml:"api"`
	Token    Secret   `yaml:"token"`
	Account  string   `yaml:"account"`
	Tags     bool     `yaml:"tags"`
	Service  string   `yaml:"service"`
	LayerKey string   `yaml:"layer_key"`
	Zone     string   `yaml:"zone"`
	Plan     string   `yaml:"plan"`
	Origins  []string `yaml:"origins"`

	User     string   `yaml:"user"`
	Password Secret   `yaml:"password"`
	Layer    string   `yaml:"layer"`
	Gridsets []string `yaml:"gridsets"`
	Formats  []string `yaml:"formats"`
	Styles   []string `yaml:"styles"`
}

// TakesEachBatch reports whether the cache is told of every batch by itself.
// Any other gets all that it is behind on as one purge.
func (c Cache) TakesEachBatch() bool { return c.Type == CacheList || c.Type == CacheWebhook }

// IsProxy reports whether maps get their tiles through the cache, from whatever is behind it.
func (c Cache) IsProxy() bool {
	return slices.Contains([]string{CacheVarnish, CacheNginx, CacheFastly, CacheCloudflare}, c.Type)
}

func (c *Cache) derive(folder string, follow bool) {
	c.Name = cmp.Or(c.Name, c.defaultName())
	if c.Repurge == nil {
		c.Repurge = new(defaultRepurge)
		if c.TakesEachBatch() {
			*c.Repurge = 0
		}
	}
	if c.Dir != "" && !filepath.IsAbs(c.Dir) {
		c.Dir = filepath.Join(folder, c.Dir)
	}

	kind := cacheKinds[c.Type]
	c.API, c.Rate = cmp.Or(c.API, kind.api), cmp.Or(c.Rate, kind.rate)
	switch c.Type {
	case CacheList:
		c.Retention = cmp.Or(c.Retention, week)
	case CacheVarnish, CacheNginx:
		c.Setup = cmp.Or(c.Setup, SetupShipped)
	case CacheCloudflare:
		c.Plan = cmp.Or(c.Plan, "free")
		c.Rate = cmp.Or(c.Rate, c.CloudflarePlan().URLs)
	}
	if c.MaxTiles == 0 {
		c.MaxTiles = kind.maxTiles
		if c.Rate > 0 {
			c.MaxTiles = min(c.MaxTiles, c.Rate.In(time.Minute))
		}
		// Later changes wait behind a long purge, and for these two a coarse one is quick.
		if follow && (c.Type == CacheVarnish || c.Type == CacheNginx) && c.Setup == SetupShipped {
			c.MaxTiles = min(c.MaxTiles, c.Rate.In(time.Second))
		}
	}
}

// defaultName holds the cache's place in the outbox, so it follows neither its
// position in the list, nor the folder that the file is in, nor a token.
func (c Cache) defaultName() string {
	place := c.Dir + c.URL
	if !c.TakesEachBatch() {
		addresses := slices.Concat(c.Templates(), c.PathTemplates(), c.Replicas, c.Gridsets, c.Formats)
		slices.Sort(addresses)
		place = strings.Join(append(addresses, c.Dir, c.API, c.Service, c.Zone, c.Layer), "\n")
	}
	sum := sha256.Sum256([]byte(place))
	return fmt.Sprintf("%s-%x", c.Type, sum[:3])
}
