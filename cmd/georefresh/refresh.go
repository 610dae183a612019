package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/georefresh/georefresh/starter"
	"github.com/georefresh/georefresh/workflows"
)

func refreshCommand(a *app) *cobra.Command {
	var id string
	cmd := &cobra.Command{
		Use:   "refresh NAME",
		Short: "Apply a pipeline's pending changes, and wait",
		Args:  onePipeline,
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := a.config()
			if err != nil {
				return err
			}
			p, err := c.Pipeline(args[0])
			if err != nil {
				return err
			}
			result, err := a.await(cmd.Context(), c, id, func(s *starter.Starter, o starter.Options) (workflows.Result, error) {
				return s.Refresh(cmd.Context(), workflows.RefreshInput{Pipeline: p.Name, Definition: p.Definition().Hash()}, o)
			})
			if err != nil {
				return err
			}
			return a.report(result, func(w io.Writer) { printRunResult(w, result) })
		},
	}
	workflowIDFlag(cmd, &id)
	return a.reports(cmd)
}
