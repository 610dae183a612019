package purge

import (
	"net/http"

	"github.com/georefresh/georefresh/internal/fault"
)

// proofHeader is how the shipped Varnish and nginx say what they have purged.
// Without it, the answer of an origin or of a wrong location could pass for a purge.
const proofHeader = "Georefresh-Purged"

// proven returns a fault unless the response says that the cache has purged that kind of thing.
func (s server) proven(resp *http.Response, kind, remedy string) error {
	if resp.Header.Get(proofHeader) == kind {
		return nil
	}
	return fault.Permanentf(remedy, "cache at %s answered %d without the header %s: %s, so it may have purged nothing",
		s.host, resp.StatusCode, proofHeader, kind)
}

// proxyRemedies are for a proxy whose shipped configuration is that file.
func proxyRemedies(file string) map[int]string {
	unknown := "check the cache's url, and that it handles purges as " + file + " does"
	return map[int]string{
		http.StatusForbidden:        "add the worker's address to those that may purge, as in " + file + ", and reach the cache without a proxy in between",
		http.StatusNotFound:         unknown,
		http.StatusMethodNotAllowed: unknown,
		http.StatusNotImplemented:   unknown,
	}
}
