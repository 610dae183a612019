package main

import (
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/georefresh/georefresh/internal/status"
)

func batchesCommand(a *app) *cobra.Command {
	var limit uint32
	cmd := &cobra.Command{
		Use:   "batches NAME",
		Short: "List a pipeline's batches, the newest first",
		Args:  onePipeline,
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := a.runtime()
			if err != nil {
				return err
			}
			defer r.Close()
			batches, err := status.Batches(cmd.Context(), r, args[0], int(limit))
			if err != nil {
				return err
			}
			return a.report(batches, func(w io.Writer) { printBatches(w, args[0], batches) })
		},
	}
	cmd.Flags().Uint32Var(&limit, "limit", 20, "list at most `N` batches; 0 means all")
	return a.reports(cmd)
}

func printBatches(w io.Writer, name string, batches []status.Batch) {
	if len(batches) == 0 {
		fmt.Fprintf(w, "%s has no batches.\n", name)
		return
	}
	rows := [][]string{{"BATCH", "APPLIED", "KIND", "INSERTED", "UPDATED", "DELETED", "DEAD", "TILES", "TOOK", "SMOKE TEST"}}
	for _, b := range batches {
		rows = append(rows, []string{
			fmt.Sprint(b.Number), localTime(b.AppliedAt), b.Kind,
			humanize.Comma(b.Inserted), humanize.Comma(b.Updated), humanize.Comma(b.Deleted), humanize.Comma(b.RowsFailed),
			humanize.Comma(b.DirtyTiles), roughly(time.Duration(b.DurationMS) * time.Millisecond), b.SmokeTest,
		})
	}
	printColumns(w, rows)
	for _, b := range batches {
		if b.Shed > 0 {
			fmt.Fprintf(w, "batch %d shed %s\n", b.Number, counted(b.Shed, "report", "reports"))
		}
		for _, warning := range b.Warnings {
			fmt.Fprintf(w, "batch %d has a warning of the %s\n", b.Number, printable(warning.String()))
		}
		if b.RowsLate > 0 {
			fmt.Fprintf(w, "batch %d has %s\n", b.Number, lateArrivals(b.RowsLate))
		}
		if b.SmokeTest == status.SmokeFailed {
			fmt.Fprintf(w, "batch %d failed its smoke test: %s\n", b.Number, printable(b.SmokeFailure))
		}
	}
}
