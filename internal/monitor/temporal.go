package monitor

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.temporal.io/sdk/client"

	"github.com/georefresh/georefresh/internal/metrics"
)

// The SDK gives one metric now these tags and now those, while a Prometheus metric
// always has the same labels. So each type has all that the SDK uses with it, and
// leaves empty those that are not given.
var (
	commonTags  = []string{"namespace", "task_queue", "worker_type", "workflow_type", "activity_type"}
	counterTags = slices.Concat(commonTags, []string{"operation", "status_code", "cause", "failure_reason"})
	gaugeTags   = slices.Concat(commonTags, []string{"poller_type"})
	timerTags   = slices.Concat(commonTags, []string{"operation"})
)

const temporalHelp = "See the metrics reference of Temporal's SDK."

// temporalHandler puts the SDK's metrics into a registry. The SDK's own adapters
// would bring in all of Tally or OpenTelemetry.
type temporalHandler struct {
	registry prometheus.Registerer
	families *sync.Map // by name
	tags     map[string]string
}

func newTemporalHandler(registry prometheus.Registerer) client.MetricsHandler {
	return temporalHandler{registry: registry, families: &sync.Map{}, tags: map[string]string{}}
}

func (h temporalHandler) WithTags(tags map[string]string) client.MetricsHandler {
	h.tags = maps.Clone(h.tags)
	maps.Copy(h.tags, tags)
	return h
}

func (h temporalHandler) Counter(name string) client.MetricsCounter {
	name = strings.TrimSuffix(name, "_total") + "_total"
	return temporalCounter{family(h, name, func() *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: temporalHelp}, counterTags)
	}).WithLabelValues(h.values(counterTags)...)}
}

func (h temporalHandler) Gauge(name string) client.MetricsGauge {
	return temporalGauge{family(h, name, func() *prometheus.GaugeVec {
		return prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: temporalHelp}, gaugeTags)
	}).WithLabelValues(h.values(gaugeTags)...)}
}

func (h temporalHandler) Timer(name string) client.MetricsTimer {
	name += "_seconds"
	return temporalTimer{family(h, name, func() *prometheus.HistogramVec {
		return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: temporalHelp, Buckets: metrics.Buckets}, timerTags)
	}).WithLabelValues(h.values(timerTags)...)}
}

func (h temporalHandler) values(tags []string) []string {
	values := make([]string, len(tags))
	for i, tag := range tags {
		values[i] = strings.ToValidUTF8(h.tags[tag], "?")
	}
	return values
}

// family returns the metric of that name, and makes it if there is none.
func family[V prometheus.Collector](h temporalHandler, name string, create func() V) V {
	known, found := h.families.Load(name)
	if !found {
		if known, found = h.families.LoadOrStore(name, create()); !found {
			_ = h.registry.Register(known.(V)) // a name that Prometheus refuses is no reason to stop a worker
		}
	}
	return known.(V)
}

type (
	temporalCounter struct{ counter prometheus.Counter }
	temporalGauge   struct{ prometheus.Gauge }
	temporalTimer   struct{ prometheus.Observer }
)

func (c temporalCounter) Inc(by int64)         { c.counter.Add(float64(max(by, 0))) }
func (g temporalGauge) Update(value float64)   { g.Set(value) }
func (t temporalTimer) Record(d time.Duration) { t.Observe(d.Seconds()) }
