package monitor

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/georefresh/georefresh/internal/config"
)

// gauge describes a gauge whose first label is the pipeline.
func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, append([]string{"pipeline"}, labels...), nil)
}

// samples gathers one pipeline's gauges.
type samples struct {
	pipeline *config.Pipeline
	values   []prometheus.Metric
}

func (s *samples) add(gauge *prometheus.Desc, value float64, labels ...string) {
	// A name that is not UTF-8 costs its own series only.
	if m, err := prometheus.NewConstMetric(gauge, prometheus.GaugeValue, value, append([]string{s.pipeline.Name}, labels...)...); err == nil {
		s.values = append(s.values, m)
	}
}

func (s *samples) flag(gauge *prometheus.Desc, set bool, labels ...string) {
	var value float64
	if set {
		value = 1
	}
	s.add(gauge, value, labels...)
}

// time adds nothing for what has never happened.
func (s *samples) time(gauge *prometheus.Desc, at *time.Time) {
	if at != nil {
		s.add(gauge, float64(at.UnixMilli())/1000)
	}
}

// limit adds nothing where there is no limit.
func (s *samples) limit(gauge *prometheus.Desc, limit time.Duration) {
	if limit > 0 {
		s.add(gauge, limit.Seconds())
	}
}
