package workflows_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/workflows"
)

// recorder runs the pipeline p, and writes histories into a folder.
type recorder struct {
	*rig.Rig
	folder string
}

type execution = *common.WorkflowExecution

func (r recorder) configure(more string) {
	r.Configure("p:\n\tsource: {table: t}\n\ttarget: {table: live.t}\n\t" + more)
}

func (r recorder) insert(from, to int) {
	r.Exec("INSERT INTO t SELECT i, 'n' || i, ST_Point(i, i, 4326) FROM generate_series($1::integer, $2) i", from, to)
}

func (r recorder) run(workflow, input any) execution {
	run := r.Start("", workflow, input)
	return &common.WorkflowExecution{WorkflowId: run.GetID(), RunId: run.GetRunID()}
}

func (r recorder) refresh() execution {
	return r.run(workflows.IncrementalRefresh, workflows.RefreshInput{Pipeline: "p"})
}

// events waits for a run to end, and returns its history.
func (r recorder) events(of execution) []*history.HistoryEvent {
	r.T.Helper()
	r.Eventually("the run ends", func() bool {
		return r.Status(of.GetWorkflowId(), of.GetRunId()) != enums.WORKFLOW_EXECUTION_STATUS_RUNNING
	})
	return r.History(of.GetWorkflowId(), of.GetRunId())
}

func (r recorder) last(of execution) *history.HistoryEvent {
	r.T.Helper()
	events := r.events(of)
	return events[len(events)-1]
}

// child returns a run's first child of one type.
func (r recorder) child(of execution, workflow string) execution {
	r.T.Helper()
	for _, event := range r.events(of) {
		if started := event.GetChildWorkflowExecutionStartedEventAttributes(); started.GetWorkflowType().GetName() == workflow {
			return started.GetWorkflowExecution()
		}
	}
	require.Fail(r.T, "the run has started no "+workflow)
	return nil
}

func (r recorder) continuation(of execution) execution {
	r.T.Helper()
	next := r.last(of).GetWorkflowExecutionContinuedAsNewEventAttributes().GetNewExecutionRunId()
	require.NotEmpty(r.T, next, "the run has not continued as new")
	return &common.WorkflowExecution{WorkflowId: of.GetWorkflowId(), RunId: next}
}

// save waits for a run to end, and writes its history in the form of `temporal workflow show --output json`.
func (r recorder) save(name string, of execution) execution {
	r.T.Helper()
	text, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(&history.History{Events: r.events(of)})
	require.NoError(r.T, err)
	var tree any
	require.NoError(r.T, json.Unmarshal(text, &tree))
	anonymise(tree)

	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	require.NoError(r.T, json.NewEncoder(zip).Encode(tree))
	require.NoError(r.T, zip.Close())
	require.NoError(r.T, os.WriteFile(filepath.Join(r.folder, name+historySuffix), packed.Bytes(), 0o600))
	return of
}

// anonymise takes out the fields that name the recording machine. A replay reads none of them.
func anonymise(node any) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			anonymise(item)
		}
	case map[string]any:
		delete(node, "identity")
		delete(node, "stackTrace")
		if node["kind"] == "TASK_QUEUE_KIND_STICKY" {
			node["name"] = "sticky"
		}
		for _, value := range node {
			anonymise(value)
		}
	}
}
