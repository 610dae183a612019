package monitor

import (
	"log/slog"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.temporal.io/sdk/client"

	"github.com/georefresh/georefresh/internal/pipeline"
)

// Worker serves one worker's metrics. Each has a registry of its own, so a process may have several.
type Worker struct {
	http.Handler
	// Temporal takes the SDK's metrics, if a client is given it.
	Temporal client.MetricsHandler

	gauges *Gauges
}

// NewWorker returns the metrics of the worker that has a runtime. Close them before the runtime.
func NewWorker(r *pipeline.Runtime) *Worker {
	registry, gauges := prometheus.NewRegistry(), NewGauges(r)
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), gauges, r.Metrics.Collector(r.Config))
	return &Worker{
		Handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{
			ErrorHandling: promhttp.ContinueOnError, ErrorLog: slog.NewLogLogger(r.Log.Handler(), slog.LevelWarn),
		}),
		Temporal: newTemporalHandler(registry),
		gauges:   gauges,
	}
}

// Close cancels the reads under way.
func (w *Worker) Close() { w.gauges.Close() }
