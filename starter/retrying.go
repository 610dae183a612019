package starter

import (
	"context"
	"fmt"

	"go.temporal.io/api/enums/v1"
)

// childrenToAsk bounds the calls for one look. A fault that lasts soon holds up
// all of a backfill's ranges, so the first few tell of it.
const childrenToAsk = 4

// retrying says which step of a workflow or its children is being retried, and
// why. It returns "" if none is.
func (s *Starter) retrying(ctx context.Context, id string) (string, error) {
	described, err := s.client.DescribeWorkflow(ctx, id, "")
	if isNotFound(err) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	run := described.RawResponse
	for _, step := range run.GetPendingActivities() {
		failure := step.GetLastFailure()
		if failure == nil || failure.GetApplicationFailureInfo().GetCategory() == enums.APPLICATION_ERROR_CATEGORY_BENIGN { // handed back, with no fault
			continue
		}
		why := failure.GetMessage()
		if failure.GetTimeoutFailureInfo().GetTimeoutType() == enums.TIMEOUT_TYPE_HEARTBEAT {
			why = "its worker stopped answering"
		}
		return fmt.Sprintf("retrying %s: %s", step.GetActivityType().GetName(), why), nil
	}
	if run.GetPendingWorkflowTask().GetAttempt() > 2 {
		return fmt.Sprintf("the workers keep failing at the workflow %s; their logs say why", id), nil
	}

	children := run.GetPendingChildren()
	for _, child := range children[:min(len(children), childrenToAsk)] {
		if child.GetWorkflowId() == "" { // it has yet to start
			continue
		}
		if trouble, err := s.retrying(ctx, child.GetWorkflowId()); err != nil || trouble != "" {
			return trouble, err
		}
	}
	return "", nil
}
