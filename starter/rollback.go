package starter

import (
	"context"

	"github.com/georefresh/georefresh/workflows"
)

// Rollback is [Starter.Refresh] for [workflows.Rollback].
func (s *Starter) Rollback(ctx context.Context, in workflows.RollbackInput, o Options) (workflows.Result, error) {
	covers := scope{Pipeline: in.Pipeline}
	if in.To != nil {
		covers.To = *in.To
	}
	return run[workflows.Result](ctx, s, job{name: "rollback", workflowType: "Rollback", input: in, scope: covers}, o)
}
