package config_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
)

func withSource(source string) string { return strings.Replace(minimal, "{table: t}", source, 1) }

func TestConnectionsLowerTheConcurrency(t *testing.T) {
	for _, c := range []struct {
		text                     string
		concurrency, connections int
	}{
		{minimal, 12, 53},
		{minimal + "worker: {connections: 500}", 12, 53},
		{minimal + "worker: {connections: 20}", 3, 17},
		{minimal + "worker: {connections: 9}", 1, 9},
		{withSource("{table: t, capture: logical}"), 12, 55},
		{withSource("{table: t, database: 'postgres://other/gis'}") + "worker: {connections: 5}", 1, 5},
		{withSource("{table: t, database: 'postgres://reader@db/gis'}"), 12, 53},
	} {
		parsed, err := config.Parse("georefresh.yml", []byte(c.text))
		require.NoError(t, err, c.text)
		assert.Equal(t, []int{c.concurrency, c.connections}, []int{parsed.Worker.Concurrency, parsed.Connections()}, c.text)
	}
	for _, few := range []string{"8", "0", "-1"} {
		_, err := config.Parse("georefresh.yml", []byte(minimal+"worker: {connections: "+few+"}"))
		assert.ErrorContains(t, err, "line 6: worker.connections: must be at least 9")
	}
}

func TestAnEditCannotExceedTheConnections(t *testing.T) {
	const bound = "worker: {connections: 13}"
	path := filepath.Join(t.TempDir(), "georefresh.yml")
	require.NoError(t, os.WriteFile(path, []byte(minimal+bound), 0o600))
	first, err := config.Load(path)
	require.NoError(t, err)
	var log strings.Builder
	file := config.Follow(first, slog.New(slog.NewTextHandler(&log, nil)))

	require.NoError(t, os.WriteFile(path, []byte(withSource("{table: t, capture: logical}")+bound), 0o600))
	require.NoError(t, os.Chtimes(path, time.Time{}, first.Modified.Add(time.Second)))
	assert.Same(t, first, file.Current())
	assert.Contains(t, log.String(), "need a restart")
}
