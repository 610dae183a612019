package config

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func withPartitionedTarget(keys string) (*Config, error) {
	return Parse("f.yml", []byte("database: postgres://127.0.0.1/unused\npipelines: {p: {source: {table: t}, target: {table: live.t, "+keys+"}}}"))
}

func TestOnlyThePartitionsShapeIsPartOfTheDefinition(t *testing.T) {
	load := func(keys string) *Pipeline {
		c, err := withPartitionedTarget("time_column: at" + keys)
		require.NoError(t, err)
		return c.Pipelines["p"]
	}
	plain, daily, kept := load(""), load(", partition: {every: day}"), load(", partition: {every: day, keep: 30d, lateness: 0, ahead: 1h}")
	require.Equal(t, Partition{Every: "day", Lateness: 7 * 24 * time.Hour, Ahead: 24 * time.Hour}, daily.Target.Partition)
	require.Equal(t, Partition{Every: "day", Keep: 720 * time.Hour, Ahead: time.Hour}, kept.Target.Partition)
	require.Equal(t, daily.Definition().Hash(), kept.Definition().Hash())
	require.NotEqual(t, daily.Definition().Hash(), plain.Definition().Hash())

	// Two workers may have different files.
	require.Equal(t, plain.Definition().Hash(), kept.Under(plain.Definition()).Definition().Hash())
	require.Equal(t, daily.Target, plain.Under(kept.Definition()).Target)
}

func TestMistakesInPartitions(t *testing.T) {
	for keys, says := range map[string]string{
		"partition: {every: day}":                                     "needs target.time_column",
		"time_column: at, partition: {keep: 3d}":                      "every: must be one of hour, day, week, month, year",
		"time_column: at, partition: {every: day, time_zone: Mars}":   "is not a time zone",
		"time_column: at, partition: {every: day, time_zone: Local}":  "is not a time zone",
		"time_column: at, partition: {every: day, keep: 0}":           "keep: must be from 1s",
		"time_column: at, partition: {every: day, lateness: -1h}":     "lateness: must be from 0s",
		"time_column: at, partition: {every: hour, keep: 365d}":       "would need over 4000 partitions",
		"time_column: at, partition: {every: day, adopt: true}":       "needs `keep`",
		"time_column: at, partition: {every: day, retention: 3weeks}": "unknown key",
	} {
		_, err := withPartitionedTarget(keys)
		require.ErrorContains(t, err, says, keys)
	}
}
