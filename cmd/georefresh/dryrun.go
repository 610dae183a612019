package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/georefresh/georefresh/internal/preview"
	"github.com/georefresh/georefresh/starter"
)

// dryRunFlag comes after the flags that it excludes.
func dryRunFlag(cmd *cobra.Command, dryRun *bool) {
	cmd.Flags().BoolVar(dryRun, "dry-run", false, "show the rows and tiles that a refresh would touch, and change nothing")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "workflow-id")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "follow")
}

func (a *app) dryRun(ctx context.Context, name string) error {
	r, err := a.runtime()
	if err != nil {
		return err
	}
	defer r.Close()
	meter := newRunMeter(a.stderr)
	result, err := preview.Run(ctx, r, name, func(keys int64) {
		var p starter.Progress
		p.Pipeline, p.Step = name, counted(keys, "key", "keys")+" compared"
		meter.show(p)
	})
	meter.clear()
	if err != nil {
		return err
	}
	for _, warning := range result.Warnings {
		a.warnf("%s", warning)
	}
	return a.report(result, func(w io.Writer) { printPreview(w, result) })
}

func printPreview(w io.Writer, r *preview.Result) {
	if r.Baseline != nil {
		fmt.Fprintf(w, "%s: would read the whole source, %s, because %s\n", r.Pipeline, counted(r.Baseline.Rows, "row", "rows"), oneLine(r.Baseline.Reason))
	}
	switch {
	case r.Batches > 0:
		fmt.Fprintf(w, "%s: would apply %s\n", r.Pipeline, counted(r.Batches, "batch", "batches"))
		printPreviewRows(w, r)
	case r.Baseline == nil || r.Baseline.Compared:
		fmt.Fprintf(w, "%s: nothing to apply\n", r.Pipeline)
	case !r.Tiles.WholeLayer:
		fmt.Fprintln(w, "  which rows and tiles differ is known only once the target is set up; see `georefresh check`")
	}
	printPreviewTiles(w, r)
	if r.Held != nil {
		rows := "layer's " + counted(r.Held.LayerRows, "row", "rows")
		if r.Held.Part != nil {
			rows = counted(r.Held.LayerRows, "row", "rows") + " in the parts that it shrinks"
		}
		fmt.Fprintf(w, "It would be held for `georefresh approve %s`, since it deletes %s of the %s.\n", r.Pipeline, humanize.Comma(r.Held.Deletes), rows)
	}
	for _, o := range r.HeldBy {
		fmt.Fprintf(w, "It would be held for `georefresh approve %s` by the %s.\n", r.Pipeline, printable(o.String()))
	}
	if r.Paused {
		fmt.Fprintf(w, "%[1]s is paused, so a refresh does nothing until `georefresh resume %[1]s`.\n", r.Pipeline)
	}
	fmt.Fprintln(w, "This was a dry run. Nothing was changed.")
}

func printPreviewRows(w io.Writer, r *preview.Result) {
	line := func(n int64, what string, keys []any) {
		if n == 0 {
			return
		}
		var shown []string
		for _, key := range keys {
			shown = append(shown, clipped(printable(keyText(key)), 40))
		}
		if shown != nil {
			if what += ": " + strings.Join(shown, ", "); n > int64(len(keys)) {
				what += ", …"
			}
		}
		fmt.Fprintf(w, "  %s %s\n", humanize.Comma(n), what)
	}
	line(r.Inserted, "inserted", r.Sample.Inserted)
	line(r.Updated, "updated", r.Sample.Updated)
	line(r.Deleted, "deleted", r.Sample.Deleted)
	line(r.Unchanged, "unchanged", nil)
	line(r.Repaired, "repaired", r.Sample.Repaired)
	line(r.RowsLate, "late", nil)
	line(r.RowsPastKeep, "past target.partition.keep", nil)
	if r.RowsFailed > 0 {
		fmt.Fprintf(w, "  %s\n", counted(r.RowsFailed, "dead letter", "dead letters"))
	}
	for _, letter := range r.Sample.Failed {
		fmt.Fprintf(w, "    %s: %s\n", clipped(printable(keyText(letter.Key)), 40), clipped(printable(letter.Reason), 200))
	}
}

func printPreviewTiles(w io.Writer, r *preview.Result) {
	switch box := r.Tiles.Bounds; {
	case r.Tiles.WholeLayer:
		fmt.Fprintln(w, "  the whole layer would be purged")
	case box != nil:
		fmt.Fprintf(w, "  %s, for changes within %.5f,%.5f,%.5f,%.5f\n", counted(r.Tiles.Count, "dirty tile", "dirty tiles"), box[0], box[1], box[2], box[3])
		for _, z := range r.Tiles.Zooms {
			fmt.Fprintf(w, "    zoom %2d: %s\n", z.Zoom, humanize.Comma(z.Count))
		}
	case r.Batches > 0:
		fmt.Fprintln(w, "  no dirty tiles")
	}
}
