package main

import (
	"context"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/georefresh/georefresh/internal/late"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/starter"
	"github.com/georefresh/georefresh/workflows"
)

func lateArrivals(n int64) string { return counted(n, "late arrival", "late arrivals") }

// lateDropCommand does not ask first, since a dropped row can still be admitted.
func lateDropCommand(a *app) *cobra.Command {
	return arrivalsCommand(a, "drop", "Keep late arrivals out of the target, and stop counting them", true,
		func(ctx context.Context, _ *pipeline.Runtime, p *pipeline.Pipeline, f late.Filter) error {
			dropped, err := late.Drop(ctx, p, f)
			if err != nil {
				return err
			}
			return a.report(map[string]any{"pipeline": p.Config.Name, "dropped": dropped}, func(w io.Writer) {
				fmt.Fprintf(w, "%s: %s dropped\n", p.Config.Name, lateArrivals(dropped))
			})
		})
}

// admitted is what came of an admission.
type admitted struct {
	Pipeline string `json:"pipeline"`
	late.Admission
	// Result is that of the refresh, unless there was nothing to admit.
	Result *workflows.Result `json:"result,omitempty"`
}

func lateAdmitCommand(a *app) *cobra.Command {
	return arrivalsCommand(a, "admit", "Write late arrivals to the target whatever their dates, in a refresh", true, a.admit)
}

func (a *app) admit(ctx context.Context, r *pipeline.Runtime, p *pipeline.Pipeline, f late.Filter) (err error) {
	done := admitted{Pipeline: p.Config.Name}
	if done.Admission, err = late.Admit(ctx, p, f); err != nil {
		return err
	}
	if done.Admitted > 0 {
		result, err := a.await(ctx, r.Config(), "", func(s *starter.Starter, o starter.Options) (workflows.Result, error) {
			return s.Refresh(ctx, workflows.RefreshInput{Pipeline: done.Pipeline, Only: true}, o)
		})
		if err != nil {
			fmt.Fprintln(a.stderr, "The rows are admitted, and the next refresh writes those that this one has not.")
			return err
		}
		done.Result = &result
	}
	if err := done.Count(ctx, p); err != nil {
		return err
	}
	return a.report(done, done.print)
}

func (d admitted) print(w io.Writer) {
	fmt.Fprintf(w, "%s: %s admitted: %s applied, %s failed, %s waiting\n", d.Pipeline, lateArrivals(d.Admitted),
		humanize.Comma(d.Applied), humanize.Comma(d.Failed), humanize.Comma(d.Waiting))
	if d.PastKeep > 0 {
		fmt.Fprintf(w, "  %s left alone, as past target.partition.keep; raise that first\n", counted(d.PastKeep, "row", "rows"))
	}
	if d.Result != nil {
		printRunResult(w, *d.Result)
	}
}

// printLateness tells of the rows that a partitioned target has not taken.
func printLateness(w io.Writer, name string, rowsLate, pastKeep int64) {
	if rowsLate > 0 {
		fmt.Fprintf(w, "  %s; see `georefresh late list %s`\n", lateArrivals(rowsLate), name)
	}
	if pastKeep > 0 {
		fmt.Fprintf(w, "  %s left out, as past target.partition.keep\n", counted(pastKeep, "row", "rows"))
	}
}
