package config_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
)

func TestLimitsFollowTheSchedule(t *testing.T) {
	friday := time.Date(2026, time.January, 9, 17, 0, 0, 0, time.UTC)
	both := func(d time.Duration) config.Limits { return config.Limits{Lag: d, RunEvery: d} }
	for keys, want := range map[string]config.Limits{
		"":                                 {},
		"schedule: 4m":                     both(15 * time.Minute),
		"schedule: '0 9-17 * * 1-5'":       both(80*time.Hour + 10*time.Minute), // 64 hours until Monday
		"schedule: '0 0 30 2 *'":           {},
		"sla: {run_every: 2h}":             both(2 * time.Hour),
		"sla: {lag: 1m}":                   {Lag: time.Minute},
		"schedule: 4m\n    sla: {lag: 0s}": {RunEvery: 15 * time.Minute},
		"schedule: 'CRON_TZ=America/New_York 0 9-17 * * 1-5'": both(85 * time.Minute),
	} {
		assert.Equal(t, want, parse(t, minimal+"    "+keys).Limits(friday), keys)
	}
	early := parse(t, minimal+"    schedule: '0 17 * * *'").Limits(friday.Add(-time.Second))
	assert.Greater(t, early.RunEvery, 24*time.Hour, "a clock that is a little behind does not make the run seem due")

	scans := parse(t, head+"    source: {table: t, capture: snapshot, scan_every: 4h}\n    target: {table: u}\n    follow: true")
	assert.Equal(t, both(5*time.Hour+10*time.Minute), scans.Limits(friday))
}

func TestBadLimits(t *testing.T) {
	for keys, want := range map[string]string{
		"lag: -1m":        "sla.lag: must be from 0s",
		"run_every: soon": "sla.run_every",
		"file_every: 24h": "sla.file_every: needs a source with `files`",
	} {
		_, err := config.Parse("georefresh.yml", []byte(minimal+"    sla: {"+keys+"}"))
		require.ErrorContains(t, err, want)
	}
}
