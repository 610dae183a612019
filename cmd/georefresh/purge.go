package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/georefresh/georefresh/internal/invalidate"
	"github.com/georefresh/georefresh/starter"
	"github.com/georefresh/georefresh/workflows"
)

func purgeCommand(a *app) *cobra.Command {
	return a.reports(&cobra.Command{
		Use:   "purge NAME",
		Short: "Purge a whole layer from its caches, and wait",
		Args:  onePipeline,
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := a.runtime()
			if err != nil {
				return err
			}
			defer r.Close()
			p, err := r.Find(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			if err := invalidate.Layer(cmd.Context(), p); err != nil {
				return err
			}
			result, err := a.await(cmd.Context(), r.Config(), "", func(s *starter.Starter, o starter.Options) (workflows.Result, error) {
				return s.Refresh(cmd.Context(), workflows.RefreshInput{Pipeline: p.State.Name, Only: true}, o)
			})
			if err != nil {
				return fmt.Errorf("the purge is recorded, but the run that delivers it has failed: %w", err)
			}
			return a.report(result, func(w io.Writer) {
				fmt.Fprintf(w, "%s: the whole layer is purged\n", result.Pipeline)
				if result.Batches > 0 || result.PurgesPending > 0 {
					printRunResult(w, result)
				}
			})
		},
	})
}
