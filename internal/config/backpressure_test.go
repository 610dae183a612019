package config_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/georefresh/georefresh/internal/config"
)

func TestBackpressureIsNoPartOfTheDefinition(t *testing.T) {
	const timed = head + "    source: {table: t}\n    target: {table: u, time_column: at}\n"
	plain, shedding := parse(t, timed), parse(t, timed+"    backpressure: {mode: shed, track: [bus], every: 30s}")
	assert.Equal(t, config.Buffer, plain.Backpressure.Mode)
	assert.Equal(t, config.Backpressure{Mode: config.Shed, Changes: 100_000, Track: []string{"bus"}, Every: 30 * time.Second},
		shedding.Backpressure)
	assert.Equal(t, plain.Definition().Hash(), shedding.Definition().Hash())
}

func TestTheDefaultLagAllowsForTheSchedule(t *testing.T) {
	noon := time.Date(2026, time.January, 9, 12, 0, 0, 0, time.UTC)
	for keys, want := range map[string]time.Duration{
		"degrade}":                            time.Minute,
		"degrade}\n    schedule: 1h":          61 * time.Minute,
		"degrade}\n    schedule: '0 * * * *'": 61 * time.Minute,
		"degrade}\n    follow: true":          time.Minute,
		"degrade, lag: 5s}\n    schedule: 1h": 5 * time.Second,
		"degrade, lag: 0s}":                   0,
	} {
		assert.Equal(t, want, parse(t, minimal+"    backpressure: {mode: "+keys).LagLimit(&noon), keys)
	}
}

func TestBadBackpressure(t *testing.T) {
	for keys, want := range map[string]string{
		"mode: drop":                           "mode: must be one of buffer, shed, degrade",
		"lag: 1m":                              "lag: needs `mode: shed` or `mode: degrade`",
		"mode: degrade, lag: 0s, changes: 0":   "would never be set off",
		"mode: degrade, changes: -1":           "changes: must be from 0",
		"mode: degrade, track: [bus]":          "track: needs `mode: shed`",
		"mode: shed, every: 30s":               "track: is required",
		"mode: shed, track: [bus]":             "every: is required",
		"mode: shed, track: [bus], every: 0s":  "every: must be from 1s",
		"mode: shed, track: [a, a], every: 1s": `names the column "a" twice`,
		"mode: shed, track: [bus], every: 30s": "shed needs target.time_column",
	} {
		_, err := config.Parse("georefresh.yml", []byte(minimal+"    backpressure: {"+keys+"}"))
		assert.ErrorContains(t, err, want, keys)
	}
}
