package config_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
)

// withCache puts a cache on line 8. URL stands for a template.
func withCache(settings string) string {
	return minimal + "    tiles:\n      purge:\n        - {" + strings.ReplaceAll(settings, "URL", "'https://t.example/p/{z}/{x}/{y}'") + "}"
}

func cache(t *testing.T, settings string) config.Cache {
	t.Helper()
	return parse(t, withCache(settings)).Tiles.Purge[0]
}

const (
	fastly     = "type: fastly, service: s, token: '${TOKEN}'"
	cloudflare = "type: cloudflare, zone: z, token: '${TOKEN}', url: URL"
	gwc        = "type: geowebcache, api: 'http://g/gwc/rest', layer: p, formats: [image/png]"
)

func TestCacheDefaults(t *testing.T) {
	t.Setenv("TOKEN", "hidden")
	for settings, maxTiles := range map[string]int64{
		"type: varnish, url: URL":             100_000,
		"type: nginx, url: URL, rate: 30/m":   30,
		"type: nginx, url: URL, max_tiles: 7": 7,
		fastly + ", tags: true":               1666,
		cloudflare:                            48_000,
		cloudflare + ", plan: pro":            90_000,
	} {
		c := cache(t, settings)
		assert.Equal(t, maxTiles, c.MaxTiles, settings)
		assert.Equal(t, 15*time.Second, *c.Repurge)
	}
	assert.Zero(t, *cache(t, "type: webhook, url: 'http://h'").Repurge)
}

func TestACachesDefaultNameFollowsItsAddresses(t *testing.T) {
	t.Setenv("TOKEN", "one")
	names := map[string]bool{}
	for _, settings := range []string{
		"type: varnish, url: URL", "type: nginx, url: URL", "type: varnish, url: URL, replicas: ['http://a']",
		"type: disk, dir: a, path: '{z}/{x}/{y}'", "type: disk, dir: a, path: 'b/{z}/{x}/{y}'",
		cloudflare, strings.Replace(cloudflare, "zone: z", "zone: y", 1),
		gwc + ", gridsets: [a]", gwc + ", gridsets: [b]",
	} {
		name := cache(t, settings).Name
		assert.False(t, names[name], settings)
		names[name] = true
	}
	t.Setenv("TOKEN", "another")
	assert.True(t, names[cache(t, cloudflare+", rate: 5/s").Name])
	assert.True(t, names[cache(t, "type: varnish, urls: [URL]").Name])
}

func TestTileURLs(t *testing.T) {
	const replicas = "type: nginx, url: URL, replicas: ['http://a:81/', 'http://b']"
	assert.Equal(t, []string{"https://t.example/p/{z}/{x}/{y}"}, cache(t, "type: martin, url: URL").TileURLs())
	assert.Equal(t, []string{"http://a:81/p/{z}/{x}/{y}", "http://b/p/{z}/{x}/{y}"}, cache(t, replicas).TileURLs())
	assert.Equal(t, "t.example", cache(t, replicas).Routes()[0].Host)
	for _, settings := range []string{replicas + ", setup: own", "type: webhook, url: URL", gwc + ", gridsets: [a]"} {
		assert.Empty(t, cache(t, settings).TileURLs(), settings)
	}
}

func TestCacheMistakes(t *testing.T) {
	t.Setenv("TOKEN", "hidden")
	t.Setenv("BROKEN", "hidden\n")
	for settings, want := range map[string]string{
		"type: varnish":                                                                 "url: is required",
		"type: varnish, url: URL, zone: z":                                              "zone: is not a setting of Varnish",
		"type: varnish, url: URL, rate: 5":                                              `"5" is not a rate`,
		"type: varnish, url: URL, rate: 0/s":                                            `"0/s" is not a rate`,
		"type: varnish, urls: [URL, 'http://u:hidden@h/{z}/{x}']":                       "urls[1]: must have {z}, {x} and {y}",
		"type: varnish, url: 'http://h/{z}/{x}/{y}?key=hidden'":                         "must have no query string",
		"type: varnish, url: 'http://h/a b/{z}/{x}/{y}'":                                "percent-encoded",
		"type: varnish, url: 'http://{z}.h/{x}/{y}'":                                    "no placeholder in its host",
		"type: varnish, url: URL, replicas: ['http://a/hidden']":                        "replicas[0]: must have no path",
		"type: varnish, url: URL, replicas: ['a:80']":                                   "must be an http or https URL",
		"type: nginx, url: URL, dir: a":                                                 "only of use with `setup: own`",
		"type: nginx, url: URL, setup: own, dir: a, replicas: ['http://a', 'http://b']": "the folder of one server",
		"type: disk, dir: a, path: '../{z}/{x}/{y}'":                                    "must be a path under dir",
		"type: disk, dir: a, path: '/{z}/{x}/{y}'":                                      "must be a path under dir",
		"type: disk, dir: a, path: '{z}/{x}{y}'":                                        "between its placeholders",
		"type: martin, url: 'http://h/{z}/{x}/{y}'":                                     "a source's tile URL",
		gwc + ", gridsets: ['EPSG:4326']":                                               "Web Mercator",
		gwc + ", gridsets: [a], user: admin":                                            "both user and password",
		fastly:                                                                          "needs `tags: true`",
		"type: fastly, service: s, tags: true, token: hidden":                           "token: is a secret",
		"type: fastly, service: s, tags: true, token: '${BROKEN}'":                      "token: has a line break",
		"type: fastly, service: a/b, tags: true, token: '${TOKEN}'":                     "service's ID",
		cloudflare + ", plan: gold":                                                     "must be one of free",
		cloudflare + ", tags: maybe":                                                    "true or false",
	} {
		_, err := config.Parse("x.yml", []byte(withCache(settings)))
		require.ErrorContains(t, err, want, settings)
		assert.Contains(t, err.Error(), "line 8: ")
		assert.NotContains(t, err.Error(), "hidden")
	}
}

func TestDefaultsForLiveMaps(t *testing.T) {
	const caches = `purge: [{type: list, dir: d}, {type: varnish, name: v, url: "http://v/{z}/{x}/{y}"}]`
	tiles := parse(t, minimal+"    follow: true\n    tiles: {"+caches+"}").Tiles
	assert.Equal(t, []string{"v"}, tiles.LiveAfter)
	assert.EqualValues(t, 5000, tiles.Purge[1].MaxTiles)
	assert.Empty(t, parse(t, minimal+"    tiles: {live_after: [], "+caches+"}").Tiles.LiveAfter)
}

func TestATileURLWithoutQuotesGetsAHint(t *testing.T) {
	_, err := config.Parse("georefresh.yml", []byte(minimal+"    tiles:\n      purge:\n        - {type: varnish, url: http://v/{z}/{x}/{y}.mvt}"))
	require.ErrorContains(t, err, "line 8 has a tile URL inside {} or [], where it needs quotes")
}
