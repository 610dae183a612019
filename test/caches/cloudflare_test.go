package caches

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/time/rate"

	"github.com/georefresh/georefresh/internal/purge"
	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/tile"
)

// cloudflare is a mock of the zone "zone1" on the free plan. A request that breaks a limit fails the test.
type cloudflare struct {
	*edge
	api string
	// account is its own, since a later mock may get the same port.
	account string
	broad   atomic.Int64 // requests by tag or prefix
}

func newCloudflare(t *testing.T, origin string) *cloudflare {
	c := &cloudflare{edge: newEdge(t, origin), account: rig.Unique("account")}
	// The limit on URLs is a moving average over a time that is not documented.
	// The bucket of 25 has one more, for a request that arrives late.
	urls, broad := rate.NewLimiter(800, 1600), rate.NewLimiter(5.0/60, 25+1)
	c.api = listen(t, func(w http.ResponseWriter, r *http.Request) {
		var body struct {
			Files []struct {
				URL     string
				Headers map[string]string
			}
			Tags, Prefixes []string
		}
		switch {
		case r.Header.Get("Authorization") != "Bearer "+secret:
			w.WriteHeader(http.StatusUnauthorized)
			return
		case r.Method != http.MethodPost || r.URL.Path != "/client/v4/zones/zone1/purge_cache" || !readJSON(r, &body):
			_, _ = io.WriteString(w, `{"success":false,"errors":[{"code":7003,"message":"`+secret+`"}]}`)
			return
		}
		items := len(body.Files) + len(body.Tags) + len(body.Prefixes)
		assert.True(t, 1 <= items && items <= 100, "%d items", items)
		assert.Equal(t, items, max(len(body.Files), len(body.Tags), len(body.Prefixes)), "one kind of item")
		if len(body.Files) > 0 {
			assert.True(t, urls.AllowN(time.Now(), items), "over 800 URLs a second")
		} else {
			c.broad.Add(1)
			assert.True(t, broad.Allow(), "over 5 requests a minute")
		}
		for _, file := range body.Files {
			c.drop(func(key edgeKey, _ []string) bool { return key == edgeKey{file.URL, file.Headers["Origin"]} })
		}
		for _, prefix := range body.Prefixes {
			assert.NotRegexp(t, `://|[?#{]`, prefix)
			c.drop(func(key edgeKey, _ []string) bool { return strings.HasPrefix(key.url, "http://"+prefix+"/") })
		}
		c.dropTags(body.Tags)
		_, _ = io.WriteString(w, `{"success":true,"errors":[],"result":{"id":"zone1"}}`)
	}) + "/client/v4"
	return c
}

func (c *cloudflare) settings() string {
	return fmt.Sprintf("type: cloudflare, api: '%s', account: %s, zone: zone1, token: '${SECRET}', url: '%s%s'", c.api, c.account, c.url, servePath)
}

// requirePurges fills an edge with samples, purges a set, and requires its tiles to be gone.
// It returns the others that are gone too.
func requirePurges(t *testing.T, e *edge, cache purge.Cache, set *tile.Set, headers ...string) (collateral []tile.Tile) {
	t.Helper()
	tiles := samples(set.Grid().MaxZoom)
	for _, tile := range tiles {
		e.hit(t, at(servePath, tile), headers...)
	}
	deliver(t, cache, set)
	return slices.DeleteFunc(tiles, func(tile tile.Tile) bool {
		hit := e.hit(t, at(servePath, tile), headers...)
		require.False(t, hit && set.Contains(tile), "%v is stale", tile)
		return hit || set.Contains(tile)
	})
}

func TestCloudflarePurgesByURLWhileThatIsCheap(t *testing.T) {
	t.Parallel()
	c := newCloudflare(t, taggingOrigin(t))
	cache := client(t, "%s, tags: true, origins: [https://a.example, https://b.example, 'http://c.example:8000']", c.settings())
	assert.Empty(t, requirePurges(t, c.edge, cache, point()))

	region := tile.NewSet(tile.Grid{MaxZoom: 9, Buffer: 64})
	region.Union(country())
	require.Greater(t, 4*region.Count(), int64(1000))
	assert.Empty(t, requirePurges(t, c.edge, cache, region, "Origin: https://b.example"))
	assert.Zero(t, c.broad.Load())
}

func TestCloudflareGetsCoarser(t *testing.T) {
	t.Parallel()
	for _, tags := range []bool{true, false} {
		c := newCloudflare(t, taggingOrigin(t))
		cache := client(t, "%s, tags: %t", c.settings(), tags)
		c.hit(t, "/tiles/q/0/0/0.mvt")

		collateral := requirePurges(t, c.edge, cache, country())
		assert.NotContains(t, collateral, unchanged(10))
		assert.Equal(t, !tags, slices.Contains(collateral, unchanged(18)), "prefixes give up whole zooms")
		assert.LessOrEqual(t, c.broad.Load(), int64(5))

		requirePurges(t, c.edge, cache, wholeLayer())
		assert.True(t, c.hit(t, "/tiles/q/0/0/0.mvt"))
	}
}

func TestCloudflareCachesShareTheAccountsRequests(t *testing.T) {
	t.Parallel()
	c := newCloudflare(t, taggingOrigin(t))
	var err error
	for i := 0; err == nil; i++ {
		require.Less(t, i, 100)
		err = try(t, client(t, "%s", c.settings()), wholeLayer())
	}
	later, ok := errors.AsType[*purge.RetryAfterError](err)
	require.True(t, ok, err)
	assert.LessOrEqual(t, later.Wait, 12*time.Second)
	assert.Empty(t, requirePurges(t, c.edge, client(t, "%s", c.settings()), point()), "URLs have a rate of their own")
}

func TestCloudflareRefusals(t *testing.T) {
	c := newCloudflare(t, taggingOrigin(t))
	t.Setenv("WRONG", secret+"!")
	requireRefusal(t, try(t, client(t, "%s", replace(t, c.settings(), "SECRET", "WRONG")), point()), "401", "Cache Purge")
	requireRefusal(t, try(t, client(t, "%s", replace(t, c.settings(), "zone1", "zone2")), point()), "error 7003", "zone")
}
