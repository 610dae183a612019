package rig

import (
	"context"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/georefresh/georefresh/workflows"
)

// Follow starts a following refresh that ends with the test, and waits until the pipeline has its baseline.
func (r *Rig) Follow(pipeline string) client.WorkflowRun {
	r.T.Helper()
	run := r.Start("", workflows.IncrementalRefresh, workflows.RefreshInput{Pipeline: pipeline, Follow: true})
	r.T.Cleanup(func() { _ = r.Client.TerminateWorkflow(context.Background(), run.GetID(), "", "the test is over") }) // it may have ended
	r.Eventually(pipeline+" is followed", func() bool {
		if r.Status(run.GetID(), "") != enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
			_, err := r.Wait(run)
			require.Fail(r.T, "the following run has ended", "%v", err)
		}
		return r.Text("SELECT to_regclass('georefresh.pipeline') IS NOT NULL") == "t" &&
			r.Int("SELECT count(*) FROM georefresh.pipeline WHERE name = $1 AND baseline = 'done' AND follower IS NOT NULL", pipeline) == 1
	})
	return run
}
