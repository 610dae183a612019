package main

import (
	"context"
	"fmt"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/georefresh/georefresh/internal/rollback"
	"github.com/georefresh/georefresh/starter"
	"github.com/georefresh/georefresh/workflows"
)

func rollbackCommand(a *app) *cobra.Command {
	var id string
	var yes bool
	var in workflows.RollbackInput
	cmd := &cobra.Command{
		Use:   "rollback NAME --to BATCH",
		Short: "Restore a pipeline's target to its state after a batch, and pause the pipeline",
		Args:  onePipeline,
		RunE: func(cmd *cobra.Command, args []string) error {
			if in.Pipeline = args[0]; in.To == nil {
				return usagef("give the batch to go back to with --to; `georefresh batches %s` lists them", in.Pipeline)
			}
			result, err := a.rollback(cmd.Context(), in, id, yes)
			if err != nil {
				return err
			}
			return a.report(result, func(w io.Writer) {
				if result.LastBatch == *in.To && result.Batches == 0 {
					fmt.Fprintf(w, "Batch %d is the last of %s, so nothing was changed.\n", *in.To, in.Pipeline)
					return
				}
				printRunResult(w, result)
			})
		},
	}
	cmd.Flags().Func("to", "the `number` of the last batch to keep", func(text string) error {
		to, err := strconv.ParseUint(text, 10, 63) // in decimal, whatever zeros it begins with
		if err != nil {
			return usagef("it must be a batch's number")
		}
		in.To = new(int64(to))
		return nil
	})
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first")
	workflowIDFlag(cmd, &id)
	return a.reports(cmd)
}

// rollback asks only about one that can be done. The workflow checks that again, under the pipeline's lock.
func (a *app) rollback(ctx context.Context, in workflows.RollbackInput, id string, yes bool) (none workflows.Result, err error) {
	r, err := a.runtime()
	if err != nil {
		return none, err
	}
	defer r.Close()
	p, err := r.Find(ctx, in.Pipeline)
	if err != nil {
		return none, err
	}
	if err := rollback.Check(ctx, p.DB, p, p.State, *in.To); err != nil {
		return none, err
	}
	later := p.State.LastBatch - *in.To
	if later == 0 {
		return workflows.Result{Pipeline: in.Pipeline, LastBatch: p.State.LastBatch, Paused: p.State.Paused}, nil
	}
	if !yes {
		question := fmt.Sprintf("Pause %s, and undo in %s the %s after batch %d?", in.Pipeline, p.Layout.Target, counted(later, "batch", "batches"), *in.To)
		if err := a.confirm(ctx, question); err != nil {
			return none, err
		}
	}
	return a.await(ctx, r.Config(), id, func(s *starter.Starter, o starter.Options) (workflows.Result, error) {
		return s.Rollback(ctx, in, o)
	})
}
