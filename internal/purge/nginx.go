package purge

import (
	"net/http"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/tile"
)

const nginxFile = "deploy/nginx.conf"

// nginx purges by URL through ngx_cache_purge, which knows no wildcard. To get
// coarser, the shipped configuration has a generation for each zoom in its cache
// key. With any other, entries are removed from the cache's folder.
type nginx struct {
	server
	shipped  bool
	dir      string
	maxTiles int64
}

func newNginx(c config.Cache, s server) planner {
	s.remedies = proxyRemedies(nginxFile)
	return nginx{s, c.Setup == config.SetupShipped, c.Dir, c.MaxTiles}
}

func (n nginx) plan(req Request, limit int64) (plan, error) {
	if !n.shipped && n.dir == "" {
		limit = n.maxTiles // slow is better than not at all
	}
	switch {
	case listable(req.Tiles, len(n.routes), limit):
		return plan{eachTile(req.Tiles, deepestZoom, n.routes, n.purgeTile), n.pace, connections}, nil
	case n.shipped:
		return n.byZoom(req.Tiles, limit), nil
	case n.dir != "":
		return inOrder(n.pace, n.sweep(req.Tiles)), nil
	}
	return plan{}, fault.Permanentf("set dir to its proxy_cache_path, or use "+nginxFile,
		"nginx at %s has no way to purge the whole layer, or over max_tiles (%d) tiles", n.host, limit)
}

// byZoom drops the deepest zooms whole, and spends the limit on the lowest, whose tiles are the dearest to render.
func (n nginx) byZoom(set *tile.Set, limit int64) plan {
	first, last := 0, deepestZoom // to drop
	if !set.All() {
		last = set.Grid().MaxZoom
		for left := limit / int64(len(n.routes)); first < last && set.CountAt(first) <= left; first++ {
			left -= set.CountAt(first)
		}
	}
	steps := func(yield func(step) bool) {
		for z := first; z <= last; z++ {
			for _, route := range n.routes {
				if !yield(n.purge(route, tile.Tile{Z: z}, "zoom")) {
					return
				}
			}
		}
		eachTile(set, first-1, n.routes, n.purgeTile)(yield)
	}
	return plan{steps, n.pace, connections}
}

func (n nginx) purgeTile(route config.Route, t tile.Tile) step { return n.purge(route, t, "tile") }

// purge drops a tile, or the zoom that it is in.
func (n nginx) purge(route config.Route, t tile.Tile, kind string) step {
	judge := func(resp *http.Response) error {
		// These two say that nothing was cached, in one version of the module or another.
		if resp.StatusCode != http.StatusNotFound && resp.StatusCode != http.StatusPreconditionFailed {
			if err := n.statusFault(resp); err != nil {
				return err
			}
		}
		if !n.shipped {
			return nil
		}
		return n.proven(resp, kind, "check the cache's url, and use "+nginxFile+"; or set `setup: own` if your configuration purges on PURGE")
	}
	return n.step(1, call{
		method: "PURGE", path: route.Path.Of(t), host: route.Host, header: http.Header{"Georefresh-Purge": {kind}}, judge: judge,
	})
}
