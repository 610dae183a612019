package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/georefresh/georefresh/internal/pipeline"
)

// removal says what there was to remove.
type removal struct {
	Pipeline string `json:"pipeline"`
	Schedule bool   `json:"schedule_removed"`
	State    bool   `json:"state_removed"`
	Target   string `json:"target_kept,omitempty"`
}

func removeCommand(a *app) *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "remove NAME",
		Short: "Take away a pipeline's schedule, its state and what it put into its source, and keep its target",
		Args:  onePipeline,
		RunE: func(cmd *cobra.Command, args []string) error {
			removed, err := a.remove(cmd.Context(), args[0], yes)
			if err != nil {
				return err
			}
			return a.report(removed, removed.print)
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first")
	return a.reports(cmd)
}

func (a *app) remove(ctx context.Context, name string, yes bool) (removal, error) {
	removed := removal{Pipeline: name}
	r, err := a.runtime()
	if err != nil {
		return removed, err
	}
	defer r.Close()
	p, known, err := r.FindAny(ctx, name)
	if err != nil && !errors.Is(err, pipeline.ErrNoState) {
		return removed, err
	}
	var uid string
	if p != nil {
		if uid = p.State.UID; p.Defined() {
			removed.Target = p.Layout.Target.String()
		}
	}
	s, hangUp, err := a.starter(ctx, r.Config())
	if err != nil {
		return removed, err
	}
	defer hangUp()

	carried := removed.Target != "" && p.Layout.Carried
	if !known && removed.Target != "" && !carried {
		a.warnf("%s is not in the configuration, so its source %s is looked for in the target's database; a capture in "+
			"another database cannot be reached, and stays unless the pipeline is put back in the file first", name, p.Layout.Source)
	}
	if !yes {
		also := "any triggers or replication slot in its source"
		if carried {
			also = "the records that it has received, applied or not"
		}
		question := fmt.Sprintf("Remove the schedule, history and dead letters of %s, and %s? Its target stays.", name, also)
		if err := a.confirm(ctx, question); err != nil {
			return removed, err
		}
	}

	// The schedule goes first, or its next run would set the pipeline up again.
	if removed.Schedule, err = s.Remove(ctx, name, uid); err != nil {
		return removed, err
	}
	if removed.State = p != nil; removed.State {
		return removed, p.Remove(ctx)
	}
	if !removed.Schedule { // nothing bears this name, unless the file does
		_, err = r.Config().Pipeline(name)
	}
	return removed, err
}

func (r removal) print(w io.Writer) {
	switch {
	case !r.State && !r.Schedule:
		fmt.Fprintf(w, "%s has no state and no schedule, so there was nothing to remove.\n", r.Pipeline)
	case r.Target == "":
		fmt.Fprintf(w, "%s is removed.\n", r.Pipeline)
	default:
		fmt.Fprintf(w, "%s is removed. Its target %s stays.\n", r.Pipeline, printable(r.Target))
	}
}
