// Package examples runs the configurations in examples/, as they are.
package examples

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// install copies an example into the rig's folder, with a task queue of its own. Tests share
// one environment, so the variables are written in: DATABASE_URL, and those given.
func install(r *rig.Rig, example string, variables map[string]string) {
	r.T.Helper()
	require.NoError(r.T, os.CopyFS(r.Dir, os.DirFS(filepath.Join("../../examples", example))))
	text, err := os.ReadFile(r.ConfigFile)
	require.NoError(r.T, err)
	pairs := []string{"${DATABASE_URL}", r.DatabaseURL}
	for name, value := range variables {
		pairs = append(pairs, "${"+name+"}", value)
	}
	require.NoError(r.T, os.WriteFile(r.ConfigFile, []byte(strings.NewReplacer(pairs...).Replace(string(text))+"task_queue: "+r.TaskQueue+"\n"), 0o600))
}
