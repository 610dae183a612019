package purge

import (
	"context"
	"net/http"
	"path"
	"strings"

	"github.com/georefresh/georefresh/internal/config"
)

// martin clears whole sources, which is all that Martin offers.
type martin struct {
	server
	calls []call
}

func newMartin(_ config.Cache, s server) planner {
	off := "set `endpoints: {purge_cache: true}` in Martin's configuration, and check the source's name in the cache's url"
	s.remedies = map[int]string{http.StatusNotFound: off, http.StatusMethodNotAllowed: off}
	m := martin{server: s}
	seen := map[string]bool{}
	for _, route := range s.routes {
		layer, _, _ := strings.Cut(string(route.Path), "/{z}")
		prefix, composite := path.Split(layer)
		for source := range strings.SplitSeq(composite, ",") {
			if path := prefix + "cache/" + source; !seen[path] {
				seen[path] = true
				m.calls = append(m.calls, call{method: http.MethodDelete, path: path, host: route.Host})
			}
		}
	}
	return m
}

// plan counts as one purge, however many sources there are.
func (m martin) plan(Request, int64) (plan, error) {
	return inOrder(m.pace, step{1, func(ctx context.Context) error {
		for _, c := range m.calls {
			if err := m.do(ctx, c); err != nil {
				return err
			}
		}
		return nil
	}}), nil
}
