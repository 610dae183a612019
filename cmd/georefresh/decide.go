package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"go.temporal.io/sdk/temporal"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
	"github.com/georefresh/georefresh/starter"
	"github.com/georefresh/georefresh/workflows"
)

func approveCommand(a *app) *cobra.Command {
	return decideCommand(a, sqlc.Approve, "approved", "Apply a held mass delete, read afresh")
}

func rejectCommand(a *app) *cobra.Command {
	return decideCommand(a, sqlc.Reject, "rejected", "Keep the rows of a held mass delete, and make its deletes dead letters")
}

// settledHold is a hold, and the run that carried the decision on it out.
type settledHold struct {
	Deletes   int64            `json:"deletes"`
	LayerRows int64            `json:"layer_rows"`
	Backfill  bool             `json:"backfill"`
	Result    workflows.Result `json:"result"`
}

func decideCommand(a *app, decision, past, short string) *cobra.Command {
	return a.reports(&cobra.Command{
		Use:   decision + " NAME",
		Short: short,
		Args:  onePipeline,
		RunE: func(cmd *cobra.Command, args []string) error {
			settled, err := a.decide(cmd.Context(), args[0], decision)
			if err != nil {
				return err
			}
			return a.report(map[string]any{"pipeline": args[0], "decision": decision, "holds": settled}, func(w io.Writer) {
				for _, h := range settled {
					fmt.Fprintf(w, "%s: %s the delete of %s of %s rows\n", args[0], past, humanize.Comma(h.Deletes), humanize.Comma(h.LayerRows))
					printRunResult(w, h.Result)
				}
			})
		},
	})
}

func (a *app) decide(ctx context.Context, name, decision string) (settled []settledHold, err error) {
	r, err := a.runtime()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	var holds []pipeline.Decided
	p, err := r.Find(ctx, name)
	if err == nil {
		holds, err = p.Decide(ctx, decision)
	}
	if err != nil && !errors.Is(err, pipeline.ErrNoState) {
		return nil, err
	} else if len(holds) == 0 {
		return nil, fmt.Errorf("%s has nothing held, so there is nothing to %s", name, decision)
	}

	for _, h := range holds {
		result, err := a.await(ctx, r.Config(), "", func(s *starter.Starter, o starter.Options) (workflows.Result, error) {
			if h.Backfill {
				return s.Backfill(ctx, workflows.BackfillInput{Pipeline: name, Where: h.Filter.Where, BBox: h.Filter.BBox}, o)
			}
			return s.Refresh(ctx, workflows.RefreshInput{Pipeline: name}, o)
		})
		// A run that is held again has found more deletes than were approved, and that voids the decision.
		if err != nil && !isHeld(err) || result.Paused {
			next := "the next refresh"
			if h.Backfill {
				next = "the same backfill"
			}
			fmt.Fprintf(a.stderr, "The decision is recorded, and %s carries it out, as does `georefresh %s %s`.\n", next, decision, name)
		}
		if err != nil {
			return nil, err
		}
		settled = append(settled, settledHold{Deletes: h.Deletes, LayerRows: h.LayerRows, Backfill: h.Backfill, Result: result})
	}
	return settled, nil
}

func isHeld(err error) bool {
	failure, ok := errors.AsType[*temporal.ApplicationError](err)
	return ok && failure.Type() == workflows.ErrorHeld
}
