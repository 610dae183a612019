package metrics

import (
	"strings"
	"time"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/sqlc"
)

// Pipeline counts one pipeline's work.
type Pipeline struct {
	work *Work
	name string
}

// Of returns the counters of a pipeline that the configuration has.
func (w *Work) Of(pipeline string) Pipeline { return Pipeline{work: w, name: pipeline} }

const (
	delivered = "delivered"
	failed    = "failed"

	passing   = "passing"
	permanent = "permanent"
)

// start makes the series that are missing.
func (p Pipeline) start(settings *config.Pipeline) {
	w := p.work
	p.addRows(sqlc.Batch{})
	w.batches.WithLabelValues(p.name)
	w.conflicts.WithLabelValues(p.name)
	w.holds.WithLabelValues(p.name)
	w.stepErrors.WithLabelValues(p.name, passing)
	w.stepErrors.WithLabelValues(p.name, permanent)
	for _, step := range []string{"Detect", "Transform", "Apply"} {
		w.steps.WithLabelValues(p.name, step)
	}
	for _, gate := range settings.Gates {
		w.gateWarnings.WithLabelValues(p.name, strings.ToValidUTF8(gate.Name, "?"))
	}
	for _, l := range settings.Layers() {
		for _, cache := range l.Tiles().Purge {
			w.purges.WithLabelValues(p.name, l.Label(cache.Name), delivered)
			w.purges.WithLabelValues(p.name, l.Label(cache.Name), failed)
		}
	}
}

// Batch counts a batch whose dirty tiles are known.
func (p Pipeline) Batch(b sqlc.Batch) {
	p.work.batches.WithLabelValues(p.name).Inc()
	p.addRows(b)
}

func (p Pipeline) addRows(b sqlc.Batch) {
	w := p.work
	for change, rows := range map[string]int64{"inserted": b.Inserted, "updated": b.Updated, "deleted": b.Deleted, "unchanged": b.Unchanged} {
		w.processed.WithLabelValues(p.name, change).Add(float64(rows))
	}
	for quality, rows := range map[string]int64{"clean": b.Clean, "repaired": b.Repaired, "snapped": b.Snapped, "quarantined": b.Quarantined} {
		w.quality.WithLabelValues(p.name, quality).Add(float64(rows))
	}
	w.failed.WithLabelValues(p.name).Add(float64(b.Quarantined))
	w.shed.WithLabelValues(p.name).Add(float64(b.Shed))
	w.late.WithLabelValues(p.name).Add(float64(b.Late))
	w.dirtyTiles.WithLabelValues(p.name).Add(float64(b.DirtyTiles))
}

// Purge counts an attempt to hand dirty tiles to a cache.
func (p Pipeline) Purge(cache string, err error) {
	outcome := delivered
	if err != nil {
		outcome = failed
	}
	p.work.purges.WithLabelValues(p.name, cache, outcome).Inc()
}

// Conflict counts a stage that lost to another.
func (p Pipeline) Conflict() { p.work.conflicts.WithLabelValues(p.name).Inc() }

// GateWarning counts a gate's warning about a batch.
func (p Pipeline) GateWarning(gate string) { p.work.gateWarnings.WithLabelValues(p.name, gate).Inc() }

// Hold counts a run that was stopped by a hold.
func (p Pipeline) Hold() { p.work.holds.WithLabelValues(p.name).Inc() }

// StepError counts an attempt at a step that failed.
func (p Pipeline) StepError(retried bool) {
	fault := permanent
	if retried {
		fault = passing
	}
	p.work.stepErrors.WithLabelValues(p.name, fault).Inc()
}

// Step notes how long a step has taken, and returns the time at which the next one begins.
func (p Pipeline) Step(step string, began time.Time) time.Time {
	now := time.Now()
	p.work.steps.WithLabelValues(p.name, step).Observe(now.Sub(began).Seconds())
	return now
}
