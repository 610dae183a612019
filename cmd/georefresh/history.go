package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/georefresh/georefresh/internal/lineage"
	"github.com/georefresh/georefresh/internal/pipeline"
)

func historyCommand(a *app) *cobra.Command {
	var limit uint32
	cmd := &cobra.Command{
		Use:   "history NAME KEY...",
		Short: "List the versions of one feature, the newest first",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) < 2 {
				return usagef("name a pipeline and a key")
			}
			return a.withDefined(cmd.Context(), args[0], func(_ *pipeline.Runtime, p *pipeline.Pipeline) error {
				key, err := p.Layout.Key.Parse(args[1:])
				if err != nil {
					return usageError{err}
				}
				history, err := lineage.Of(cmd.Context(), p, key, int(limit))
				if errors.Is(err, lineage.ErrNoKey) {
					return usageError{err}
				} else if err != nil {
					return err
				}
				return a.report(history, func(w io.Writer) { printHistory(w, history) })
			})
		},
	}
	cmd.Flags().Uint32Var(&limit, "limit", 100, "list at most `N` versions; 0 means all")
	return a.reports(cmd)
}

// withDefined works on a pipeline that has run.
func (a *app) withDefined(ctx context.Context, name string, work func(*pipeline.Runtime, *pipeline.Pipeline) error) error {
	r, err := a.runtime()
	if err != nil {
		return err
	}
	defer r.Close()
	p, err := r.Find(ctx, name)
	if err != nil {
		return err
	}
	if !p.Defined() {
		return fmt.Errorf("the pipeline %s has no rows: %w", name, pipeline.ErrNoState)
	}
	return work(r, p)
}

func printHistory(w io.Writer, h lineage.History) {
	if len(h.Versions) == 0 {
		fmt.Fprintf(w, "%s has no version of %s.\n", h.Pipeline, printable(keyText(h.Key)))
	}
	for i, v := range h.Versions {
		head := v.Operation + ", from no batch"
		if v.Batch != nil {
			head = fmt.Sprintf("%s, in batch %d (%s) at %s", v.Operation, *v.Batch, *v.Kind, localTime(*v.AppliedAt))
		} else if v.BatchKey != nil {
			head = v.Operation + ", from a batch whose record is gone"
		}
		fmt.Fprintln(w, head)
		var before *lineage.Version
		if i+1 < len(h.Versions) && h.Versions[i+1].Values != nil {
			before = &h.Versions[i+1]
		}
		printColumns(w, versionRows(v, before))
	}
	switch {
	case h.More:
		fmt.Fprintln(w, "There are earlier versions; --limit 0 lists all.")
	case h.CutBy == lineage.CutByLoad:
		fmt.Fprintf(w, "The history is complete after batch %d, the last of a first load, which keeps no versions.\n", h.CompleteAfter)
	case h.CutBy == lineage.CutBySetting:
		fmt.Fprintf(w, "The history is complete after batch %d, the last under `keep_versions: false`.\n", h.CompleteAfter)
	case h.CutBy == lineage.CutByRetention:
		fmt.Fprintf(w, "The history is complete after batch %d; the versions up to that one are past the retention.\n", h.CompleteAfter)
	}
}

// versionRows has a version's origin, and those of its values that the one before it lacks.
func versionRows(v lineage.Version, before *lineage.Version) (rows [][]string) {
	add := func(name, value string) { rows = append(rows, []string{"  " + name, clipped(value, 200)}) }
	if v.WorkflowID != nil {
		add("workflow", *v.WorkflowID)
	}
	if v.Position != nil {
		add("position", string(v.Position))
	}
	if v.Altered {
		add("altered", "these values were seen later, and are not just what the batch wrote")
	}
	if v.Values == nil {
		if v.Active != nil {
			add("values", "not known any more")
		}
		return rows
	}
	for _, name := range slices.Sorted(maps.Keys(v.Values)) {
		if before == nil || valueText(before.Values[name]) != valueText(v.Values[name]) {
			add("."+name, valueText(v.Values[name]))
		}
	}
	if before == nil || valueText(before.Geometry) != valueText(v.Geometry) {
		add("geometry", strings.Trim(valueText(v.Geometry), `"`))
	}
	return rows
}

func valueText(value *string) string {
	if value == nil {
		return "NULL"
	}
	return `"` + *value + `"`
}
