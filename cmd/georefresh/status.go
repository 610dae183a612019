package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/status"
)

func statusCommand(a *app) *cobra.Command {
	return a.reports(&cobra.Command{
		Use:   "status [NAME]",
		Short: "Show how the pipelines stand, or one in detail",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := a.runtime()
			if err != nil {
				return err
			}
			defer r.Close()
			if len(args) == 0 {
				return a.statusOfAll(cmd.Context(), r)
			}
			s, err := status.Of(cmd.Context(), r, args[0])
			if err != nil {
				return err
			}
			return a.report(s, func(w io.Writer) { printStatusDetail(w, s) })
		},
	})
}

func (a *app) statusOfAll(ctx context.Context, r *pipeline.Runtime) error {
	all, err := status.All(ctx, r)
	if err != nil {
		return err
	}
	unlisted, err := status.Unlisted(ctx, r)
	if err != nil {
		return err
	}
	for _, name := range unlisted {
		a.warnf("the database also has the pipeline %[1]s, which this file does not; if it is retired, run `georefresh remove %[1]s`", name)
	}
	return a.report(all, func(w io.Writer) {
		rows := [][]string{{"PIPELINE", "STATE", "LAG", "CAUGHT UP", "LAST BATCH", "ROWS", "DEAD LETTERS", "PURGES PENDING"}}
		for _, s := range all {
			rows = append(rows, []string{
				s.Name, stateText(s), lagText(s), timeAgo(s.CaughtUpAt), fmt.Sprint(s.LastBatch),
				humanize.Comma(s.ActiveRows), humanize.Comma(s.DeadLetters), humanize.Comma(s.PurgesPending),
			})
		}
		printColumns(w, rows)
		for _, s := range all {
			if len(s.Downstream) > 0 {
				fmt.Fprintf(w, "%s feeds %s\n", s.Name, strings.Join(s.Downstream, ", "))
			}
		}
		for _, s := range all {
			for _, note := range statusNotes(s) {
				fmt.Fprintf(w, "%s: %s\n", s.Name, oneLine(note))
			}
		}
	})
}
