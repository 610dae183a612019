package server

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/georefresh/georefresh/internal/monitor"
	"github.com/georefresh/georefresh/internal/server/feed"
)

type metrics struct {
	registry        *prometheus.Registry
	requests, tiles *prometheus.CounterVec
	renders         *prometheus.HistogramVec
}

func newMetrics(s *Server, pipelines *monitor.Gauges) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), batches{s.feeds}, pipelines)
	with := promauto.With(registry)
	gauge := func(name, help string, value func() int64) {
		with.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(value()) })
	}
	counter := func(name, help string, value func() int64) {
		with.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help}, func() float64 { return float64(value()) })
	}
	gauge("georefresh_cache_tiles", "Tiles in the cache.", func() int64 { return s.cache.Stats().Tiles })
	gauge("georefresh_cache_bytes", "Memory that the cache holds.", func() int64 { return s.cache.Stats().Bytes })
	counter("georefresh_cache_evictions_total", "Tiles that left the cache to make room.", func() int64 { return s.cache.Stats().Evicted })
	counter("georefresh_cache_purges_total", "Tiles that left the cache because they were dirty.", func() int64 { return s.cache.Stats().Dropped })
	gauge("georefresh_live_clients", "Open sockets on /live.", func() int64 { return s.hub.Stats().Clients })
	counter("georefresh_live_messages_total", "Messages sent on /live.", func() int64 { return s.hub.Stats().Sent })
	counter("georefresh_live_slow_clients_total", "Sockets closed because a write timed out.", func() int64 { return s.hub.Stats().Dropped })
	return &metrics{
		registry: registry,
		requests: with.NewCounterVec(prometheus.CounterOpts{
			Name: "georefresh_http_requests_total", Help: "Requests answered.",
		}, []string{"route", "code"}),
		tiles: with.NewCounterVec(prometheus.CounterOpts{
			Name: "georefresh_tiles_total", Help: "Tiles served, by whether the cache had them.",
		}, []string{"layer", "cache"}),
		renders: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "georefresh_render_duration_seconds", Help: "Time taken to render a tile.", Buckets: prometheus.ExponentialBuckets(0.001, 2.5, 12),
		}, []string{"layer"}),
	}
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

func (m *metrics) count(route string, next http.Handler) http.Handler {
	return promhttp.InstrumentHandlerCounter(m.requests.MustCurryWith(prometheus.Labels{"route": route}), next)
}

func (m *metrics) countTile(got fetched) {
	m.tiles.WithLabelValues(got.state.Layer.Name, got.source()).Inc()
}

func (m *metrics) timeRender(layer string, began time.Time) {
	m.renders.WithLabelValues(layer).Observe(time.Since(began).Seconds())
}

// batches reports how far each layer's feed has got.
type batches struct{ feeds *feed.Feeds }

var (
	knownBatch     = prometheus.NewDesc("georefresh_layer_batch", "The batch up to which dirty tiles are known.", []string{"layer"}, nil)
	announcedBatch = prometheus.NewDesc("georefresh_layer_announced_batch", "The batch up to which /live tells of them.", []string{"layer"}, nil)
)

func (b batches) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- knownBatch
	descriptions <- announcedBatch
}

func (b batches) Collect(values chan<- prometheus.Metric) {
	for name, f := range b.feeds.All() {
		if state := f.State(); state != nil {
			values <- prometheus.MustNewConstMetric(knownBatch, prometheus.GaugeValue, float64(state.Batch), name)
			values <- prometheus.MustNewConstMetric(announcedBatch, prometheus.GaugeValue, float64(state.Announced), name)
		}
	}
}
