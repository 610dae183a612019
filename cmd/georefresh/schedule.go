package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/georefresh/georefresh/internal/schedule"
	"github.com/georefresh/georefresh/starter"
)

func scheduleCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "schedule", Short: "Manage Temporal's schedules"}
	cmd.AddCommand(a.reports(&cobra.Command{
		Use:   "apply",
		Short: "Make Temporal's schedules match the configuration",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := a.config()
			if err != nil {
				return err
			}
			s, hangUp, err := a.starter(cmd.Context(), c)
			if err != nil {
				return err
			}
			defer hangUp()

			changes, err := schedule.Apply(cmd.Context(), s, c)
			if err != nil {
				printScheduleChanges(a.stderr, changes)
				return err
			}
			return a.report(changes, func(w io.Writer) {
				if printScheduleChanges(w, changes); len(changes) == 0 {
					fmt.Fprintln(w, "No pipeline has a schedule; give one a line such as `schedule: 1m`.")
				}
			})
		},
	}))
	return cmd
}

func printScheduleChanges(w io.Writer, changes []starter.ScheduleChange) {
	var rows [][]string
	for _, c := range changes {
		row := []string{c.Action, c.ID}
		if c.Paused {
			row = append(row, c.Schedule+" (paused in Temporal)")
		} else if c.Schedule != "" {
			row = append(row, c.Schedule)
		}
		rows = append(rows, row)
	}
	printColumns(w, rows)
}
