// Package metrics counts the work that one process does, for Prometheus.
// How the pipelines stand is package monitor's business.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/georefresh/georefresh/internal/config"
)

// Buckets are the bounds, in seconds, of a histogram of durations. They are few,
// since each makes a series for every step of every pipeline.
var Buckets = []float64{0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 120, 600}

// Work is a process's counters. It is in no registry until somebody asks for its [Work.Collector].
type Work struct {
	all []prometheus.Collector

	batches, processed, failed, quality *prometheus.CounterVec
	shed, dirtyTiles, purges            *prometheus.CounterVec
	gateWarnings, holds                 *prometheus.CounterVec
	conflicts, stepErrors               *prometheus.CounterVec
	late                                *prometheus.CounterVec
	steps                               *prometheus.HistogramVec
}

// New returns counters at zero.
func New() *Work {
	w := &Work{}
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		c := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, append([]string{"pipeline"}, labels...))
		w.all = append(w.all, c)
		return c
	}
	w.batches = counter("georefresh_batches_total", "Batches applied.")
	w.processed = counter("georefresh_rows_processed_total", "Keys applied, by what became of their rows.", "change")
	w.failed = counter("georefresh_rows_failed_total", "Rows that became dead letters.")
	w.shed = counter("georefresh_rows_shed_total", "Reports that backpressure has left out.")
	w.late = counter("georefresh_rows_late_total", "Rows that became late arrivals.")
	w.quality = counter("georefresh_rows_quality_total", "Rows by the state of their geometry. Snapped ones count as repaired too.", "quality")
	w.dirtyTiles = counter("georefresh_dirty_tiles_total", "Tiles that batches have dirtied, however many caches there are.")
	w.purges = counter("georefresh_purges_total", "Attempts to hand dirty tiles to a cache.", "cache", "outcome")
	w.gateWarnings = counter("georefresh_gate_warnings_total", "Warnings that a gate gave of batches that it let pass.", "gate")
	w.holds = counter("georefresh_holds_total", "Times that a run was stopped by a gate or a mass delete.")
	w.conflicts = counter("georefresh_commit_conflicts_total", "Stages that Apply dropped, because another attempt came first.")
	w.stepErrors = counter("georefresh_step_errors_total", "Attempts at a step that failed, by whether they are retried.", "fault")
	w.steps = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "georefresh_step_duration_seconds", Help: "Time taken by an attempt at a step.", Buckets: Buckets,
	}, []string{"pipeline", "step"})
	w.all = append(w.all, w.steps)
	return w
}

// Collector reports the counters. Each pipeline of the current configuration has them
// from the start, since Prometheus misses the rise of a series that begins above zero.
func (w *Work) Collector(current func() *config.Config) prometheus.Collector {
	return prometheus.CollectorFunc(func(values chan<- prometheus.Metric) {
		for _, p := range current().Pipelines {
			w.Of(p.Name).start(p)
		}
		for _, c := range w.all {
			c.Collect(values)
		}
	})
}
