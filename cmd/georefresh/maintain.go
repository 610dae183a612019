package main

import (
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/status"
	"github.com/georefresh/georefresh/starter"
	"github.com/georefresh/georefresh/workflows"
)

func maintainCommand(a *app) *cobra.Command {
	var id string
	var in workflows.MaintainInput
	cmd := &cobra.Command{
		Use:   "maintain NAME",
		Short: "Vacuum and reindex a pipeline's tables, and put its closed partitions in spatial order",
		Args:  onePipeline,
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := config.ParseBudget(in.Budget); err != nil {
				return usageError{err}
			}
			c, err := a.config()
			if err != nil {
				return err
			}
			in.Pipeline = args[0]
			if _, err := c.Pipeline(in.Pipeline); err != nil {
				return err
			}
			var result workflows.MaintainResult
			_, err = a.await(cmd.Context(), c, id, func(s *starter.Starter, o starter.Options) (workflows.Result, error) {
				result, err = s.Maintain(cmd.Context(), in, o)
				return workflows.Result{Pipeline: in.Pipeline, Warnings: result.Warnings, Paused: result.Paused}, err
			})
			if err != nil {
				return err
			}
			return a.report(result, func(w io.Writer) { printMaintenance(w, result) })
		},
	}
	cmd.Flags().StringVar(&in.Budget, "budget", "", "work for at most this `duration`, such as 2h (default: the pipeline's maintain.budget)")
	workflowIDFlag(cmd, &id)
	return a.reports(cmd)
}

func printMaintenance(w io.Writer, r workflows.MaintainResult) {
	took := func(ms int64) string { return roughly(time.Duration(ms) * time.Millisecond) }
	fmt.Fprintf(w, "%s: %s done, %s left (%s)\n", r.Pipeline, counted(r.ChoresDone, "chore", "chores"), humanize.Comma(r.ChoresLeft), took(r.ProcessingDurationMS))
	var rows [][]string
	for _, c := range r.Done {
		note := took(c.DurationMS)
		if v := c.Viewport; v != nil {
			note += fmt.Sprintf("; a viewport of %s read %s, and now reads %s",
				counted(v.Rows, "row", "rows"), counted(v.PagesBefore, "page", "pages"), humanize.Comma(v.PagesAfter))
		}
		rows = append(rows, []string{"  done", c.Kind, c.Object, note})
	}
	for _, c := range r.Left {
		row := []string{"  " + c.State, c.Kind, c.Object}
		if c.Reason != "" {
			row = append(row, c.Reason)
		}
		rows = append(rows, row)
	}
	printColumns(w, rows)
	if more := r.ChoresDone + r.ChoresLeft - int64(len(rows)); more > 0 {
		fmt.Fprintf(w, "  and %s more\n", humanize.Comma(more))
	}
	if r.OutOfBudget {
		fmt.Fprintf(w, "  the budget of %s is spent; the next run goes on from here\n", took(r.BudgetMS))
	}
}

func maintenanceText(m *status.Maintenance) string {
	text := timeAgo(m.At)
	if m.Running {
		text = "under way"
	}
	if m.Left > 0 {
		text += ", " + counted(int64(m.Left), "chore", "chores") + " left"
	}
	return text
}

func maintenanceNotes(s status.Pipeline) []string {
	if s.Maintenance == nil || s.Maintenance.Stuck == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s cannot be done; `georefresh maintain %s` says why", counted(int64(s.Maintenance.Stuck), "chore", "chores"), s.Name)}
}
