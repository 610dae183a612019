package workflows_test

import (
	"bytes"
	"compress/gzip"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/georefresh/georefresh/internal/testenv"
	"github.com/georefresh/georefresh/workflows"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const historySuffix = ".json.gz"

// A failure here means that an upgrade would strand the runs under way. See testdata/README.md.
func TestRecordedHistoriesReplay(t *testing.T) {
	replayAll(t, filepath.Join("testdata", "*"))
}

func replayAll(t *testing.T, folders string) {
	paths, err := filepath.Glob(filepath.Join(folders, "*"+historySuffix))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(filepath.Base(filepath.Dir(path))+"/"+filepath.Base(path), func(t *testing.T) { replay(t, path) })
	}
}

func replay(t *testing.T, path string) {
	packed, err := os.ReadFile(path)
	require.NoError(t, err)
	text, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	history, err := client.HistoryFromJSON(text, client.HistoryJSONOptions{})
	require.NoError(t, err)

	// A range's ID is made from its parent's, so the replay needs the real one.
	started := history.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes()
	options := worker.ReplayWorkflowHistoryOptions{OriginalExecution: workflow.Execution{ID: started.GetWorkflowId()}}
	replayer := worker.NewWorkflowReplayer()
	workflows.Register(replayer)
	require.NoError(t, replayer.ReplayWorkflowHistoryWithOptions(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), history, options))
}
