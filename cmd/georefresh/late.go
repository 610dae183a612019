package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/georefresh/georefresh/internal/late"
	"github.com/georefresh/georefresh/internal/pipeline"
)

func lateCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "late", Short: "List, admit or drop the late arrivals of a partitioned target"}
	cmd.AddCommand(lateListCommand(a), lateAdmitCommand(a), lateDropCommand(a))
	return cmd
}

// lateWork is done on the late arrivals that a filter chooses.
type lateWork func(ctx context.Context, r *pipeline.Runtime, p *pipeline.Pipeline, f late.Filter) error

// arrivalsCommand reads a filter. A command that changes anything must be told what: a key, a flag, or --all.
func arrivalsCommand(a *app, verb, short string, changes bool, work lateWork) *cobra.Command {
	var f late.Filter
	var all bool
	var from, before string
	cmd := &cobra.Command{
		Use:   verb + " NAME [KEY...]",
		Short: short,
		RunE: func(cmd *cobra.Command, args []string) error {
			flagged := all || f.Dropped || from+before+f.Reason != ""
			switch {
			case len(args) == 0:
				return usagef("name a pipeline")
			case len(args) > 1 && flagged:
				return usagef("give either a key, or flags that choose rows")
			case len(args) == 1 && changes && !flagged:
				return usagef("give a key, or --from, --before or --reason, or --all")
			case f.Reason != "" && !slices.Contains(late.Reasons, f.Reason):
				return usagef("--reason must be one of %s, not %q", strings.Join(late.Reasons, ", "), f.Reason)
			}
			return a.withDefined(cmd.Context(), args[0], func(r *pipeline.Runtime, p *pipeline.Pipeline) (err error) {
				if !p.Config.Target.Partitioned() {
					return usagef("%s has no target.partition, and so no late arrivals", args[0])
				}
				if len(args) > 1 {
					f.Key, err = p.Layout.Key.Parse(args[1:])
				} else if f.From, err = columnTime(p, "--from", from); err == nil {
					f.Before, err = columnTime(p, "--before", before)
				}
				if err != nil {
					return usageError{err}
				}
				return work(cmd.Context(), r, p, f)
			})
		},
	}
	cmd.Flags().StringVar(&from, "from", "", "only the rows dated at or after `TIME`, such as 2026-03-01 or 2026-03-01T12:00:00Z")
	cmd.Flags().StringVar(&before, "before", "", "only the rows dated before `TIME`")
	cmd.Flags().StringVar(&f.Reason, "reason", "", "only the rows with this `REASON`: "+strings.Join(late.Reasons, ", "))
	if verb != "drop" {
		cmd.Flags().BoolVar(&f.Dropped, "dropped", false, "the rows that were dropped, in place of those that wait")
	}
	if changes {
		cmd.Flags().BoolVar(&all, "all", false, verb+" all late arrivals")
	}
	return a.reports(cmd)
}

// columnTime reads a flag's time. One without an offset is in the partitions' time zone.
func columnTime(p *pipeline.Pipeline, flag, text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{time.DateOnly, time.RFC3339, "2006-01-02T15:04:05", time.DateTime} {
		if moment, err := time.ParseInLocation(layout, text, p.Target.Zone()); err == nil {
			return p.Target.ColumnTime(moment), nil
		}
	}
	return time.Time{}, fmt.Errorf("%s: %q is not a time, such as 2026-03-01 or 2026-03-01T12:00:00Z", flag, text)
}

func lateListCommand(a *app) *cobra.Command {
	const screenful = 50
	var limit uint32
	var cmd *cobra.Command
	cmd = arrivalsCommand(a, "list", "List a pipeline's late arrivals, the earliest dated first", false,
		func(ctx context.Context, _ *pipeline.Runtime, p *pipeline.Pipeline, f late.Filter) error {
			if !a.json && !cmd.Flags().Changed("limit") {
				limit = screenful
			}
			arrivals, total, err := late.List(ctx, p, f, int(limit))
			if err != nil {
				return err
			}
			return a.report(arrivals, func(w io.Writer) { printArrivals(w, p.Config.Name, arrivals, total) })
		})
	cmd.Flags().Uint32Var(&limit, "limit", 0, fmt.Sprintf("list at most `N` rows; 0 means all (default %d, and all with --json)", screenful))
	return cmd
}

func printArrivals(w io.Writer, name string, arrivals []late.Arrival, total int64) {
	if len(arrivals) == 0 {
		fmt.Fprintf(w, "%s has no such late arrivals.\n", name)
		return
	}
	rows := [][]string{{"KEY", "REASON", "STANDING", "BATCH", "ARRIVED"}}
	for _, l := range arrivals {
		rows = append(rows, []string{clipped(printable(keyText(l.Key)), 80), l.Reason, l.Standing, fmt.Sprint(l.Batch), localTime(l.ArrivedAt)})
	}
	printColumns(w, rows)
	if more := total - int64(len(arrivals)); more > 0 {
		fmt.Fprintf(w, "and %s more; --limit 0 lists all\n", humanize.Comma(more))
	}
}
