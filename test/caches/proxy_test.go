package caches

import (
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/tile"
)

// The parts share one server, since Varnish is slow to start, and each has its own layers.
func TestShippedConfiguration(t *testing.T) {
	forEachProxy(t, func(t *testing.T, kind string) {
		p := startProxy(t, kind, echoOrigin(t))
		for name, part := range map[string]func(*testing.T, proxy){
			"variants": purgesEveryVariant, "lifetimes": keepsOnlyTiles, "guards": guardsTheRest,
			"country": purgesACountry, "layer": purgesOneWholeLayer,
		} {
			t.Run(name, func(t *testing.T) {
				own := p
				own.t = t
				part(t, own)
			})
		}
	})
}

func purgesEveryVariant(t *testing.T, p proxy) {
	variants := [][]string{nil, {"Origin: https://a.example"}, {"Origin: https://b.example", "Accept-Encoding: gzip"}, {"Host: other.example"}}
	templates := []string{"/variants/{z}/{x}/{y}", "/tiles/variants/{z}/{x}/{-y}@2x.png"}
	cache := client(t, "type: %s, urls: ['http://tiles.example%s', 'http://tiles.example%s'], replicas: ['%s']", p.kind, templates[0], templates[1], p.url)

	for _, variant := range variants {
		for _, template := range templates {
			p.warm(at(template, unchanged(14)), variant...)
			for _, other := range variants {
				p.warm(at(template, changed(14))+"?v=1", other...)
			}
		}
		deliver(t, cache, point())
		for _, template := range templates {
			assert.False(t, p.hit(at(template, changed(14))+"?v=1", variant...), variant)
			assert.True(t, p.hit(at(template, unchanged(14))+"?v=2", variant...), variant)
		}
	}

	path := at(templates[0], unchanged(14))
	assert.Equal(t, path, get(t, p.url+path).body, "a client that takes no gzip gets none")
	zipped := get(t, p.url+path, variants[2]...)
	assert.Equal(t, "gzip", zipped.header.Get("Content-Encoding"))
	assert.Contains(t, strings.Join(zipped.header.Values("Vary"), ","), "Accept-Encoding")
	assert.Contains(t, []string{"*", "https://b.example"}, zipped.header.Get("Access-Control-Allow-Origin"))
}

func keepsOnlyTiles(t *testing.T, p proxy) {
	p.warm("/empty/1/1/1")
	p.warm("/tagged/1/1/1")
	for _, layer := range []string{"no-store", "private", "broken"} {
		for range 3 {
			assert.False(t, p.had(ask(t, http.MethodGet, p.url+"/"+layer+"/1/1/1")), layer)
		}
	}
}

func guardsTheRest(t *testing.T, p proxy) {
	for _, path := range []string{"/", "/metrics", "/api/pipelines", "/api/pipelines/p/1/1/1", "/georefresh/generation", "/georefresh/purge-zoom"} {
		assert.Equal(t, http.StatusNotFound, ask(t, http.MethodGet, p.url+path).status, path)
	}
	assert.Contains(t, []int{http.StatusNotFound, http.StatusMethodNotAllowed}, ask(t, http.MethodDelete, p.url+"/cache/p").status)
	assert.Equal(t, http.StatusMethodNotAllowed, ask(t, http.MethodPost, p.url+"/guarded/1/1/1").status)

	path := at("/guarded/{z}/{x}/{y}", changed(14))
	p.warm(path)
	err := try(t, client(t, "type: %s, url: '%s/guarded/{z}/{x}/{y}', headers: {X-Forwarded-For: 127.0.0.1}", p.kind, p.url), point())
	requireRefusal(t, err, "403", "without a proxy")

	stranger := &net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 2)}}
	req, err := http.NewRequestWithContext(t.Context(), "PURGE", p.url+path, nil)
	require.NoError(t, err)
	resp, err := (&http.Transport{DialContext: stranger.DialContext, DisableKeepAlives: true}).RoundTrip(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	assert.Equal(t, http.StatusForbidden, resp.StatusCode)
	assert.True(t, p.hit(path))
}

func purgesACountry(t *testing.T, p proxy) {
	const template = "/country/{z}/{x}/{y}.pbf"
	set, tiles := country(), samples(18)
	for _, tile := range tiles {
		p.warm(at(template, tile))
	}
	p.warm(at("/country2/{z}/{x}/{y}.pbf", changed(18)))
	deliver(t, client(t, "type: %s, url: '%s%s', max_tiles: 200", p.kind, p.url, template), set)

	if p.kind == "varnish" {
		killed := regexp.MustCompile(`bans_lurker_obj_killed +[1-9]`)
		eventually(t, "the lurker works the bans off", func() bool {
			counters, err := exec.Command(program(t, "varnishstat"), "-n", p.dir+"/work", "-1").Output()
			require.NoError(t, err)
			return killed.Match(counters)
		})
	}
	for _, tile := range tiles {
		switch hit := p.hit(at(template, tile)); {
		case set.Contains(tile):
			assert.False(t, hit, "%v is stale", tile)
		case tile.Z <= 6, p.kind == "varnish" && tile == unchanged(tile.Z):
			assert.True(t, hit, "%v was purged", tile)
		}
	}
	assert.True(t, p.hit(at("/country2/{z}/{x}/{y}.pbf", changed(18))))
}

func purgesOneWholeLayer(t *testing.T, p proxy) {
	for _, zoom := range []int{0, 14, 20} {
		p.warm(at("/whole/{z}/{x}/{y}", unchanged(zoom)))
	}
	p.warm("/whole2/0/0/0")
	deliver(t, client(t, "type: %s, url: '%s/whole/{z}/{x}/{y}'", p.kind, p.url), wholeLayer())
	for _, zoom := range []int{0, 14, 20} {
		assert.False(t, p.hit(at("/whole/{z}/{x}/{y}", unchanged(zoom))), zoom)
	}
	assert.True(t, p.hit("/whole2/0/0/0"))
}

func TestAnAnswerThatProvesNoPurgeIsRefused(t *testing.T) {
	forEachProxy(t, func(t *testing.T, kind string) {
		origin := echoOrigin(t)
		for _, set := range []*tile.Set{point(), wholeLayer()} {
			requireRefusal(t, try(t, client(t, "type: %s, url: '%s%s'", kind, origin, martinPath), set), "may have purged nothing", "deploy/")
		}
		own := client(t, "type: %s, url: '%s%s', setup: own", kind, origin, martinPath)
		deliver(t, own, point())
		requireRefusal(t, try(t, own, wholeLayer()), "deploy/")
	})
}

func TestNginxRefusesAWrongURL(t *testing.T) {
	t.Parallel()
	p := startProxy(t, "nginx", echoOrigin(t))
	requireRefusal(t, try(t, client(t, "type: nginx, url: '%s/a/b/{z}/{x}/{y}'", p.url), point()), "answered 404", "check the cache's url")
}

func TestNginxWithAConfigurationOfOnesOwn(t *testing.T) {
	t.Parallel()
	origin := echoOrigin(t)
	p := startNginx(t, func(dir, listen string) string {
		return fmt.Sprintf(`
			proxy_cache_path %s/cache levels=1:2 keys_zone=tiles:1m;
			server {
				listen %s;
				location / {
					if ($request_method = PURGE) { rewrite ^ /purge last; }
					proxy_pass %s;
					proxy_cache tiles;
					proxy_cache_key $host$request_uri;
					proxy_cache_valid 1h;
					proxy_ignore_headers Vary;
					add_header X-Nginx-Cache $upstream_cache_status;
				}
				location = /purge {
					internal;
					proxy_cache_purge tiles $host$request_uri;
				}
			}`, dir, listen, origin)
	})
	const host = "Host: tiles.example"
	settings := fmt.Sprintf("type: nginx, setup: own, url: 'https://tiles.example%s', replicas: ['%s']", martinPath, p.url)
	withDir := client(t, "%s, dir: '%s/cache'", settings, p.dir)
	p.warm("/q/0/0/0", host)

	for _, set := range []*tile.Set{point(), country(), wholeLayer()} {
		p.warm(at(martinPath, changed(14)), host)
		p.warm(at(martinPath, unchanged(14)), host)
		deliver(t, withDir, set)
		assert.False(t, p.hit(at(martinPath, changed(14)), host))
		assert.Equal(t, !set.All(), p.hit(at(martinPath, unchanged(14)), host))
	}
	assert.True(t, p.hit("/q/0/0/0", host))
	requireRefusal(t, try(t, client(t, "%s", settings), country()), "over max_tiles", "set dir")
}

func requireRefusal(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		require.ErrorContains(t, err, text)
	}
	require.True(t, fault.IsPermanent(err), err)
	require.NotContains(t, err.Error(), secret)
}
