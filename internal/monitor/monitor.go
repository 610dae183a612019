// Package monitor is what Prometheus scrapes: how each pipeline stands, as the
// databases have it, and a worker's counters with those of Temporal's SDK.
//
// Every process reports the same gauges, whoever did the work. Nothing is read
// unless somebody scrapes.
package monitor

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pipeline"
)

// part is those of a pipeline's gauges that are read together, and so fail together.
type part struct {
	name string
	// lane names the server that the read may have to wait for.
	lane func(*config.Pipeline) string
	// read may add gauges even if it fails.
	read func(context.Context, *pipeline.Runtime, *samples) error
}

var parts = []part{
	{name: "state", lane: func(*config.Pipeline) string { return "state" }, read: readState},
	{name: "indexes", lane: func(*config.Pipeline) string { return "target" }, read: readIndexes},
	{name: "source", read: readSource, lane: func(p *config.Pipeline) string {
		return fmt.Sprint(p.Source.Database, p.Source.Capture == config.CaptureFiles, p.Source.Kafka.Brokers)
	}},
}

const (
	// patience is how long a scrape waits. A slower read serves the next scrape.
	patience = 2 * time.Second
	// laneWidth is how many reads wait for one server at once.
	laneWidth = 2
	// A value is read again only after so long for each pipeline, which keeps the load the same for many as for few.
	restPerPipeline = 300 * time.Millisecond
	shortestRest    = time.Second
	longestRest     = time.Minute
)

// Gauges is a [prometheus.Collector] of the pipelines' state.
type Gauges struct {
	runtime *pipeline.Runtime
	reads   context.Context
	stop    context.CancelFunc

	mu       sync.Mutex
	readings map[subject]*reading
	lanes    map[string]chan struct{}
}

type subject struct{ pipeline, part string }

// NewGauges returns the gauges of a runtime's pipelines. Close them before the runtime.
func NewGauges(r *pipeline.Runtime) *Gauges {
	g := &Gauges{runtime: r, readings: map[subject]*reading{}, lanes: map[string]chan struct{}{}}
	g.reads, g.stop = context.WithCancel(context.Background())
	return g
}

// Close cancels the reads under way.
func (g *Gauges) Close() { g.stop() }

// Describe sends nothing, since that would take a read.
func (g *Gauges) Describe(chan<- *prometheus.Desc) {}

// Collect implements [prometheus.Collector].
func (g *Gauges) Collect(values chan<- prometheus.Metric) {
	for _, r := range g.renew() {
		for _, value := range r.await() {
			values <- value
		}
	}
}

// renew starts the reads that are due, and returns the readings of all the pipelines that the configuration has now.
func (g *Gauges) renew() (all []*reading) {
	c := g.runtime.Config()
	rest := min(max(time.Duration(len(c.Pipelines))*restPerPipeline, shortestRest), longestRest)

	g.mu.Lock()
	defer g.mu.Unlock()
	maps.DeleteFunc(g.readings, func(s subject, _ *reading) bool { return c.Pipelines[s.pipeline] == nil })
	for _, p := range c.Pipelines {
		for _, part := range parts {
			s, lane := subject{p.Name, part.name}, part.lane(p)
			if g.readings[s] == nil {
				g.readings[s] = &reading{log: g.runtime.Log.With("pipeline", p.Name, "metrics_of", part.name)}
			}
			if g.lanes[lane] == nil {
				g.lanes[lane] = make(chan struct{}, laneWidth)
			}
			g.readings[s].renew(g.reads, g.lanes[lane], rest, func(ctx context.Context) ([]prometheus.Metric, error) {
				out := samples{pipeline: p}
				err := part.read(ctx, g.runtime, &out)
				return out.values, err
			})
			all = append(all, g.readings[s])
		}
	}
	return all
}
