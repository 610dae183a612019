package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"go.temporal.io/sdk/temporal"

	"github.com/georefresh/georefresh/internal/gate"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
	"github.com/georefresh/georefresh/starter"
	"github.com/georefresh/georefresh/workflows"
)

func approveCommand(a *app) *cobra.Command {
	return decideCommand(a, sqlc.Approve, "approved", "Apply what is held, read afresh; or else add the source's new columns")
}

func rejectCommand(a *app) *cobra.Command {
	return decideCommand(a, sqlc.Reject, "rejected", "Make dead letters of what is held, and go on; or else leave the source's new columns out")
}

// settledHold is a hold, and the run that carried the decision on it out.
type settledHold struct {
	Deletes   int64            `json:"deletes"`
	LayerRows int64            `json:"layer_rows"`
	Gates     []gate.Objection `json:"gates"`
	Backfill  bool             `json:"backfill"`
	Result    workflows.Result `json:"result"`
}

// settlement is what approve or reject has decided on: holds, or else columns.
type settlement struct {
	Pipeline string        `json:"pipeline"`
	Decision string        `json:"decision"`
	Holds    []settledHold `json:"holds"`
	Columns  []string      `json:"columns"`
	// Result is that of the refresh which added the columns.
	Result *workflows.Result `json:"result,omitempty"`
}

func decideCommand(a *app, decision, past, short string) *cobra.Command {
	var columns []string
	cmd := a.reports(&cobra.Command{
		Use:   decision + " NAME",
		Short: short,
		Args:  onePipeline,
		RunE: func(cmd *cobra.Command, args []string) error {
			s := settlement{Pipeline: args[0], Decision: decision, Holds: []settledHold{}, Columns: []string{}}
			if err := a.decide(cmd.Context(), &s, columns); err != nil {
				return err
			}
			return a.report(s, func(w io.Writer) {
				for _, h := range s.Holds {
					if h.Deletes > 0 {
						fmt.Fprintf(w, "%s: %s the delete of %s of %s rows\n", s.Pipeline, past, humanize.Comma(h.Deletes), humanize.Comma(h.LayerRows))
					}
					for _, o := range h.Gates {
						fmt.Fprintf(w, "%s: %s what was held at the %s\n", s.Pipeline, past, printable(o.String()))
					}
					printRunResult(w, h.Result)
				}
				for _, name := range s.Columns {
					fmt.Fprintf(w, "%s: %s the new column %q\n", s.Pipeline, past, name)
				}
				if s.Result != nil {
					printRunResult(w, *s.Result)
				}
			})
		},
	})
	cmd.Flags().StringArrayVar(&columns, "column", nil, "decide on the new column `NAME`, and on nothing else; give it once for each")
	return cmd
}

// decide settles the named columns. With none, it settles the holds, and the new columns
// only if nothing is held: whoever answers for a delete may not have seen them.
func (a *app) decide(ctx context.Context, s *settlement, columns []string) error {
	r, err := a.runtime()
	if err != nil {
		return err
	}
	defer r.Close()
	nothing := fmt.Errorf("%s has nothing held and no new column, so there is nothing to %s", s.Pipeline, s.Decision)
	p, err := r.Find(ctx, s.Pipeline)
	if errors.Is(err, pipeline.ErrNoState) {
		return nothing
	} else if err != nil {
		return err
	}
	if len(columns) == 0 {
		holds, err := p.Decide(ctx, s.Decision)
		if err != nil {
			return err
		} else if len(holds) > 0 {
			s.Holds, err = a.settleHolds(ctx, r, s.Pipeline, s.Decision, holds)
			return err
		}
	}
	switch s.Columns, err = p.DecideColumns(ctx, s.Decision, columns); {
	case err != nil:
		return err
	case len(s.Columns) == 0:
		return nothing
	case s.Decision == sqlc.Reject:
		return nil
	}
	result, err := a.await(ctx, r.Config(), "", func(start *starter.Starter, o starter.Options) (workflows.Result, error) {
		return start.Refresh(ctx, workflows.RefreshInput{Pipeline: s.Pipeline, Only: true}, o)
	})
	if err != nil || result.Paused {
		fmt.Fprintln(a.stderr, "The decision is recorded, and the next refresh carries it out.")
	}
	s.Result = &result
	return err
}

func (a *app) settleHolds(ctx context.Context, r *pipeline.Runtime, name, decision string, holds []pipeline.Decided) (settled []settledHold, err error) {
	for _, h := range holds {
		result, err := a.await(ctx, r.Config(), "", func(s *starter.Starter, o starter.Options) (workflows.Result, error) {
			if h.Backfill {
				return s.Backfill(ctx, workflows.BackfillInput{Pipeline: name, Where: h.Filter.Where, BBox: h.Filter.BBox}, o)
			}
			return s.Refresh(ctx, workflows.RefreshInput{Pipeline: name, Only: true}, o)
		})
		// A run that is held again has found more than was decided on, and asks anew.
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
		settled = append(settled, settledHold{
			Deletes: h.Deletes, LayerRows: h.LayerRows, Gates: append([]gate.Objection{}, h.Gates...), Backfill: h.Backfill, Result: result,
		})
	}
	return settled, nil
}

func isHeld(err error) bool {
	failure, ok := errors.AsType[*temporal.ApplicationError](err)
	return ok && failure.Type() == workflows.ErrorHeld
}
