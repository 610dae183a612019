package rig

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"
)

// Example copies a folder of examples/ into the rig's, with the rig's task queue. Tests share
// one environment, so the variables are written in: DATABASE_URL, and those given.
func (r *Rig) Example(name string, variables map[string]string) {
	r.T.Helper()
	from := filepath.Join("../../examples", name)
	if _, err := os.Stat(r.ConfigFile); err != nil {
		require.NoError(r.T, os.CopyFS(r.Dir, os.DirFS(from)))
	}
	text, err := os.ReadFile(filepath.Join(from, "georefresh.yml"))
	require.NoError(r.T, err)
	pairs := []string{"${DATABASE_URL}", r.DatabaseURL}
	for name, value := range variables {
		pairs = append(pairs, "${"+name+"}", value)
	}
	r.save(r.ConfigFile, strings.NewReplacer(pairs...).Replace(string(text))+"task_queue: "+r.TaskQueue)
}
