// Package server is `georefresh serve`: each layer's tiles and TileJSON over
// HTTP, live updates for open maps, and the guard in front of all else.
package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/georefresh/georefresh/internal/monitor"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/server/cache"
	"github.com/georefresh/georefresh/internal/server/feed"
	"github.com/georefresh/georefresh/internal/server/live"
)

const shutdownGrace = 10 * time.Second

// Options are the parts that a server mounts. Either may be nil.
type Options struct {
	// Console gets every request that no route takes, behind the guard.
	Console http.Handler
	// Module serves the browser module, to anyone.
	Module http.Handler
}

// Server serves the pipelines of a runtime's configuration.
type Server struct {
	runtime *pipeline.Runtime
	options Options

	// The rest is set by Serve.
	loopback bool
	feeds    *feed.Feeds
	cache    *cache.Cache
	renderer *renderer
	flights  singleflight.Group
	extents  extents
	hub      *live.Hub
	metrics  *metrics
}

// New returns a server that has connected to nothing yet.
func New(r *pipeline.Runtime, o Options) *Server { return &Server{runtime: r, options: o} }

// Serve answers on a listener until ctx ends, lets the requests under way
// finish, and closes the listener. It may be called once.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	defer listener.Close()
	c := s.runtime.Config()
	address, isTCP := listener.Addr().(*net.TCPAddr)
	s.loopback = isTCP && address.IP.IsLoopback()

	db, err := pg.Open(c.Database, c.Serve.Renders)
	if err != nil {
		return err
	}
	defer db.Close()
	s.cache = cache.New(int64(c.Serve.Cache))
	if s.feeds, err = feed.Open(s.runtime, s.cache.Advance); err != nil {
		return err
	}
	defer s.feeds.Close()
	s.hub = live.NewHub(s.feeds)
	defer s.hub.Close()
	gauges := monitor.NewGauges(s.runtime)
	defer gauges.Close()
	s.metrics = newMetrics(s, gauges)
	rendering, stopRenders := context.WithCancel(context.WithoutCancel(ctx))
	defer stopRenders()
	s.renderer = newRenderer(rendering, s.runtime, s.metrics, db)

	web := &http.Server{
		Handler:           s.routes(),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       30 * time.Second,
		WriteTimeout:      5 * time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(s.runtime.Log.Handler(), slog.LevelWarn),
	}
	defer web.Close()
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	go s.hub.Close() // its clients can move to another server meanwhile
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if err := web.Shutdown(grace); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return nil
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	route := func(pattern, name string, h http.Handler) { mux.Handle(pattern, s.metrics.count(name, h)) }
	route("/tiles/{layer}/{z}/{x}/{file}", "tile", http.HandlerFunc(s.serveTile))
	route("/tiles/{file}", "tilejson", s.public(http.HandlerFunc(s.serveTileJSON)))
	route("/tiles/", "tile", s.public(http.HandlerFunc(noSuchTile)))
	route("/live", "live", http.HandlerFunc(s.serveLive))
	route("/live/{file}", "module", s.public(orNotFound(s.options.Module)))
	route("/ingest/{pipeline}", "ingest", s.ingest())
	route("/metrics", "metrics", s.guard(s.metrics.handler()))
	route("/healthz", "healthz", s.guard(http.HandlerFunc(s.serveHealth)))
	route("/", "console", s.guard(orNotFound(s.options.Console)))
	return mux
}

func orNotFound(h http.Handler) http.Handler {
	if h == nil {
		return http.NotFoundHandler()
	}
	return h
}

// refuse answers with an error that no cache may keep.
func refuse(w http.ResponseWriter, status int, why string) {
	w.Header().Set("Cache-Control", "no-store")
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	http.Error(w, why, status)
}
