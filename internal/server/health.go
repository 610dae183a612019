package server

import (
	"errors"
	"fmt"
	"net/http"

	"golang.org/x/sync/errgroup"

	"github.com/georefresh/georefresh/internal/server/feed"
)

// serveHealth reads each layer's outbox. One that has not run yet is no fault of the server's.
func (s *Server) serveHealth(w http.ResponseWriter, r *http.Request) {
	var reads errgroup.Group
	for _, name := range s.runtime.Config().ServedLayers() {
		reads.Go(func() error {
			f, err := s.feeds.Get(name)
			if err == nil {
				_, err = f.Sync(r.Context())
			}
			if errors.Is(err, feed.ErrUnreachable) {
				return err
			}
			return nil
		})
	}
	if err := reads.Wait(); err != nil {
		refuse(w, http.StatusServiceUnavailable, err.Error())
		return
	}
	w.Header().Set("Cache-Control", "no-store")
	fmt.Fprintln(w, "ok")
}
