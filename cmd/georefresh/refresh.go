package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/georefresh/georefresh/starter"
	"github.com/georefresh/georefresh/workflows"
)

func refreshCommand(a *app) *cobra.Command {
	var id string
	var follow, dryRun bool
	cmd := &cobra.Command{
		Use:   "refresh NAME",
		Short: "Apply a pipeline's pending changes, and wait",
		Args:  onePipeline,
		RunE: func(cmd *cobra.Command, args []string) error {
			if dryRun {
				return a.dryRun(cmd.Context(), args[0])
			}
			c, err := a.config()
			if err != nil {
				return err
			}
			p, err := c.Pipeline(args[0])
			if err != nil {
				return err
			}
			in := workflows.RefreshInput{Pipeline: p.Name, Definition: p.Definition().Hash()}
			if follow {
				return a.follow(cmd.Context(), c, in, id)
			}
			result, err := a.await(cmd.Context(), c, id, func(s *starter.Starter, o starter.Options) (workflows.Result, error) {
				return s.Refresh(cmd.Context(), in, o)
			})
			if err != nil {
				return err
			}
			return a.report(result, func(w io.Writer) { printRunResult(w, result) })
		},
	}
	workflowIDFlag(cmd, &id)
	cmd.Flags().BoolVar(&follow, "follow", false, "start a run that keeps applying changes as they come, and return")
	dryRunFlag(cmd, &dryRun)
	return a.reports(cmd)
}
