package scale

import (
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/proxy"
	"google.golang.org/protobuf/proto"

	"github.com/georefresh/georefresh/internal/rig"
)

// histories sums up the histories of a run, its continuations and all their children.
type histories struct {
	runs, continuations int
	events, bytes       int // of the longest
	payloads            [][]byte
}

func (h *histories) walk(r *rig.Rig, id, runID string) {
	r.T.Helper()
	collect := proxy.VisitPayloadsOptions{Visitor: func(_ *proxy.VisitPayloadsContext, all []*common.Payload) ([]*common.Payload, error) {
		for _, payload := range all {
			h.payloads = append(h.payloads, payload.GetData())
		}
		return all, nil
	}}
	var events, bytes int
	for _, event := range r.History(id, runID) {
		require.NoError(r.T, proxy.VisitPayloads(r.T.Context(), event, collect))
		events, bytes = events+1, bytes+proto.Size(event)

		if child := event.GetChildWorkflowExecutionStartedEventAttributes().GetWorkflowExecution(); child != nil {
			h.walk(r, child.GetWorkflowId(), child.GetRunId())
		}
		if next := event.GetWorkflowExecutionContinuedAsNewEventAttributes().GetNewExecutionRunId(); next != "" {
			h.continuations++
			h.walk(r, id, next)
		}
	}
	h.runs, h.events, h.bytes = h.runs+1, max(h.events, events), max(h.bytes, bytes)
}
