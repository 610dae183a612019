package purge

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/tile"
)

const (
	fastlyKeysPerRequest = 256
	// A purge of everything counts against the 1,000 requests an hour that a token has for all of the API.
	fastlyPurgeAllRate  = 6.0 / 60
	fastlyPurgeAllBurst = 6
)

// fastly purges by surrogate key where the origin sends them. Otherwise it purges
// by URL, and gets coarser through one key for the layer, or the whole service.
// No purge is soft, since a stale tile could then still be served.
type fastly struct {
	*endpoint
	service  string // its path
	tags     bool
	urls     []tile.Template // without their scheme
	layerKey string
	// Each key and each URL counts as one purge.
	purges, wipes *pace
}

func newFastly(c config.Cache) planner {
	f := fastly{
		endpoint: newEndpoint(strings.TrimSuffix(c.API, "/"), map[string]string{"Fastly-Key": string(c.Token), "Accept": "application/json"}),
		service:  "/service/" + c.Service, tags: c.Tags, layerKey: c.LayerKey,
		// The limit is an average over an hour, which leaves room for bursts.
		purges: sharedPace(c, "purges", c.Rate, int(c.Rate.In(time.Minute))),
		wipes:  sharedPace(c, "wipes", fastlyPurgeAllRate, fastlyPurgeAllBurst),
	}
	scope := "give token the scope purge_select for this service, and purge_all too unless tags or layer_key is set"
	f.remedies = map[int]string{
		http.StatusUnauthorized: scope, http.StatusForbidden: scope,
		http.StatusNotFound: "check the cache's service, and the host in its url",
	}
	for _, url := range c.Templates() {
		_, address, _ := strings.Cut(url, "://")
		f.urls = append(f.urls, tile.Template(address))
	}
	return f
}

func (f fastly) plan(req Request, limit int64) (plan, error) {
	switch {
	case f.tags:
		// Spending only what is at hand means that a purge never stalls half-way.
		return f.byKey(tagsOf(req, min(int(limit), max(fastlyKeysPerRequest, f.purges.available())))), nil
	case listable(req.Tiles, len(f.urls), limit):
		return plan{eachTile(req.Tiles, deepestZoom, f.urls, f.purgeURL), f.purges, connections}, nil
	case f.layerKey != "":
		return f.byKey([]string{f.layerKey}), nil
	}
	return inOrder(f.wipes, f.step(1, call{method: http.MethodPost, path: f.service + "/purge_all"})), nil
}

func (f fastly) byKey(keys []string) plan {
	var steps []step
	for part := range slices.Chunk(keys, fastlyKeysPerRequest) {
		steps = append(steps, f.step(len(part), postJSON(f.service+"/purge", map[string]any{"surrogate_keys": part}, nil)))
	}
	return inOrder(f.purges, steps...)
}

func (f fastly) purgeURL(url tile.Template, t tile.Tile) step {
	return f.step(1, call{method: http.MethodPost, path: "/purge/" + url.Of(t)})
}
