package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/starter"
	"github.com/georefresh/georefresh/workflows"
)

func refreshCommand(a *app) *cobra.Command {
	var id string
	var follow, only, dryRun bool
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
			in := workflows.RefreshInput{Pipeline: p.Name, Definition: p.Definition().Hash(), Only: only}
			if follow {
				return a.follow(cmd.Context(), c, in, id)
			}
			result, err := a.await(cmd.Context(), c, id, func(s *starter.Starter, o starter.Options) (workflows.Result, error) {
				return s.Refresh(cmd.Context(), in, o)
			})
			if err != nil {
				return err
			}
			return a.report(result, func(w io.Writer) { printChain(w, c, result) })
		},
	}
	workflowIDFlag(cmd, &id)
	cmd.Flags().BoolVar(&follow, "follow", false, "start a run that keeps applying changes as they come, and return")
	cmd.Flags().BoolVar(&only, "only", false, "leave out the pipelines that feed this one, and those that it feeds")
	dryRunFlag(cmd, &dryRun)
	return a.reports(cmd)
}

// printChain prints a run's result among those of the pipelines that it took along, in the order of their runs.
func printChain(w io.Writer, c *config.Config, result workflows.Result) {
	before := c.Before(result.Pipeline)
	own := slices.IndexFunc(result.Chain, func(other workflows.ChainResult) bool { return !slices.Contains(before, other.Pipeline) })
	if own < 0 {
		own = len(result.Chain)
	}
	for _, run := range slices.Insert(slices.Clone(result.Chain), own, workflows.ChainResult{Result: result}) {
		if run.Error != "" {
			fmt.Fprintf(w, "%s: failed\n", run.Pipeline)
		} else {
			printRunResult(w, run.Result)
		}
	}
}
