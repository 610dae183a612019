package purge

import "github.com/georefresh/georefresh/internal/config"

// New returns the client for a cache whose settings were checked. Keep it between purges.
func New(c config.Cache) Cache {
	switch c.Type {
	case config.CacheList:
		return List{Dir: c.Dir, MaxTiles: c.MaxTiles, Retention: c.Retention}
	case config.CacheVarnish:
		return replicated(c, newVarnish)
	case config.CacheNginx:
		return replicated(c, newNginx)
	case config.CacheGeoWebCache:
		return replicated(c, newGeoWebCache)
	case config.CacheMartin:
		return replicated(c, newMartin)
	case config.CacheDisk:
		return newFleet(c, newDisk(c))
	case config.CacheFastly:
		return newFleet(c, newFastly(c))
	case config.CacheCloudflare:
		return newFleet(c, newCloudflare(c))
	default:
		return NewWebhook(WebhookOptions{URL: c.URL, Secret: c.Secret, Headers: c.Headers, MaxTiles: c.MaxTiles})
	}
}

// replicated makes a planner for each of the cache's servers.
func replicated(c config.Cache, newPlanner func(config.Cache, server) planner) Cache {
	var addresses []string
	routes := map[string][]config.Route{}
	for _, route := range c.Routes() {
		if routes[route.Server] == nil {
			addresses = append(addresses, route.Server)
		}
		routes[route.Server] = append(routes[route.Server], route)
	}
	var planners []planner
	for _, address := range addresses {
		planners = append(planners, newPlanner(c, server{newEndpoint(address, c.Headers), routes[address], newPace(c.Rate)}))
	}
	return newFleet(c, planners...)
}

// server is one replica of a cache.
type server struct {
	*endpoint
	routes []config.Route
	pace   *pace
}
