package purge

import (
	"net/http"
	"strings"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/tile"
)

const (
	varnishFile = "deploy/varnish.vcl"
	// Varnish tests every object against every ban, so a purge makes few of them.
	banPatches = 128
	// maxBan keeps a pattern well within Varnish's 8 kB for a header.
	maxBan = 4000
	// banCost is what a ban counts for against the rate, in tiles.
	banCost = 100
)

// varnish purges by URL, and gets coarser by banning blocks of tiles.
type varnish struct {
	server
	shipped bool
}

func newVarnish(c config.Cache, s server) planner {
	s.remedies = proxyRemedies(varnishFile)
	return varnish{s, c.Setup == config.SetupShipped}
}

func (v varnish) plan(req Request, limit int64) (plan, error) {
	if listable(req.Tiles, len(v.routes), limit) {
		return plan{eachTile(req.Tiles, deepestZoom, v.routes, v.purge), v.pace, connections}, nil
	}
	patches := req.Tiles.Cover(banPatches)
	var steps []step
	for _, route := range v.routes {
		for _, pattern := range bans(req.Tiles, patches, route.Path) {
			steps = append(steps, v.ban(route, pattern))
		}
	}
	return inOrder(v.pace, steps...), nil
}

func (v varnish) purge(route config.Route, t tile.Tile) step {
	return v.step(1, call{method: "PURGE", path: route.Path.Of(t), host: route.Host, judge: func(resp *http.Response) error {
		if err := v.statusFault(resp); err != nil || !v.shipped {
			return err
		}
		return v.proven(resp, "tile", "use "+varnishFile+", or set `setup: own` if your VCL purges on PURGE")
	}})
}

func (v varnish) ban(route config.Route, pattern string) step {
	judge := func(resp *http.Response) error {
		if err := v.statusFault(resp); err != nil {
			return err
		}
		return v.proven(resp, "ban", "a large purge needs bans, so give your VCL the parts of "+varnishFile+" that mention them")
	}
	// A low rate must still let a purge's bans through in about a minute.
	cost := min(banCost, v.pace.bucket.Burst())
	return v.step(cost, call{
		method: "BAN", path: route.Path.Of(tile.Tile{}), host: route.Host, header: http.Header{"Georefresh-Ban": {pattern}}, judge: judge,
	})
}

// bans returns patterns for the paths of all tiles in the patches.
func bans(set *tile.Set, patches []tile.Patch, path tile.Template) []string {
	if set.All() {
		return []string{"^" + patternOf(path, func(string) string { return `\d+` }) + "$"}
	}
	// What comes before the first placeholder is written once, which also lets other layers fail fast.
	start := strings.Index(string(path), "{")
	lead, rest := patternOf(path[:start], nil), path[start:]

	var patterns, choices []string
	size := 0
	flush := func() {
		patterns = append(patterns, "^"+lead+"(?:"+strings.Join(choices, "|")+")$")
		choices, size = nil, 0
	}
	for z := set.Grid().MinZoom; z <= set.Grid().MaxZoom; z++ {
		for _, b := range blocksAt(patches, z) {
			choice := b.pattern(rest)
			if size > 0 && size+len(choice) > maxBan {
				flush()
			}
			choices, size = append(choices, choice), size+len(choice)+1
		}
	}
	if size > 0 {
		flush()
	}
	return patterns
}
