package main

import (
	"context"
	"fmt"
	"io"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/workflows"
)

// follow starts a following refresh, and does not wait for it.
func (a *app) follow(ctx context.Context, c *config.Config, in workflows.RefreshInput, workflowID string) error {
	s, hangUp, err := a.starter(ctx, c)
	if err != nil {
		return err
	}
	defer hangUp()
	run, err := s.Follow(ctx, in, workflowID)
	if err != nil {
		return err
	}
	if run.Started && !run.Attended {
		a.warnf("no worker has taken the run yet; it waits for one on the task queue %s (`georefresh worker`)", c.TaskQueue)
	}
	return a.report(run, func(w io.Writer) {
		state := "is started"
		if !run.Started {
			state = "is running already"
		}
		fmt.Fprintln(w, printable(fmt.Sprintf("%s: the following run %s %s; %s.", run.Pipeline, run.WorkflowID, state, run.HowToStop())))
	})
}
