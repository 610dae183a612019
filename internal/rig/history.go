package rig

import (
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
)

// Status says how a run stands. An empty runID means the workflow's latest run.
func (r *Rig) Status(id, runID string) enums.WorkflowExecutionStatus {
	r.T.Helper()
	described, err := r.Client.DescribeWorkflow(r.T.Context(), id, runID)
	require.NoError(r.T, err)
	return described.Status
}

// History returns a run's events so far. Temporal may refuse a later page of a
// history that has moved on since the first, so the reading then starts again.
func (r *Rig) History(id, runID string) []*history.HistoryEvent {
	r.T.Helper()
	for attempt := 1; ; attempt++ {
		events, err := r.readHistory(id, runID)
		if err == nil || attempt == 10 {
			require.NoError(r.T, err)
			return events
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func (r *Rig) readHistory(id, runID string) (events []*history.HistoryEvent, err error) {
	for all := r.Client.GetWorkflowHistory(r.T.Context(), id, runID, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); all.HasNext(); {
		event, err := all.Next()
		if err != nil {
			return nil, err
		}
		events = append(events, event)
	}
	return events, nil
}
