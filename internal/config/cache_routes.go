package config

import (
	"regexp"
	"slices"
	"strings"

	"github.com/georefresh/georefresh/internal/tile"
)

// Route is the way to one of a cache's URLs at one of its servers.
type Route struct {
	// Server is the scheme and the address, and Path all that follows them.
	Server string
	Path   tile.Template
	// Host is the Host header to send, or "" for the server's own address.
	Host string
}

// Templates returns url and urls as one list.
func (c Cache) Templates() []string { return together(c.URL, c.URLs) }

// PathTemplates returns path and paths as one list.
func (c Cache) PathTemplates() []string { return together(c.Path, c.Paths) }

func together(one string, more []string) []string {
	if one == "" {
		return more
	}
	return slices.Concat([]string{one}, more)
}

// Routes returns each URL at each replica, or at its own host if there are no
// replicas. GeoWebCache has no URL but that of its API.
func (c Cache) Routes() []Route {
	addresses := c.Templates()
	if c.Type == CacheGeoWebCache {
		addresses = []string{strings.TrimSuffix(c.API, "/")}
	}
	var routes []Route
	for _, address := range addresses {
		server, host, path := splitURL(address)
		if len(c.Replicas) == 0 {
			routes = append(routes, Route{Server: server, Path: tile.Template(path)})
		}
		for _, replica := range c.Replicas {
			routes = append(routes, Route{Server: strings.TrimSuffix(replica, "/"), Path: tile.Template(path), Host: host})
		}
	}
	return routes
}

// TileURLs returns the templates, with {z}, {x} and {y}, at which a GET fetches a tile through this cache.
// It leaves out the replicas of a setup of the user's own, whose cache key may need a Route's Host.
func (c Cache) TileURLs() []string {
	if c.TakesEachBatch() || c.Type == CacheGeoWebCache {
		return nil
	}
	var urls []string
	for _, route := range c.Routes() {
		if route.Host == "" || c.Setup != SetupOwn {
			urls = append(urls, route.Server+string(route.Path))
		}
	}
	return urls
}

// urlParts stands in for net/url, which would escape a template's braces.
var urlParts = regexp.MustCompile(`(?s)^((?:[^/]*//(?:[^/?]*@)?)?([^/?]*))(.*)$`)

func splitURL(address string) (server, host, path string) {
	parts := urlParts.FindStringSubmatch(address)
	return parts[1], parts[2], parts[3]
}
