package main

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/starter"
	"github.com/georefresh/georefresh/workflows"
)

func backfillCommand(a *app) *cobra.Command {
	var id string
	var in workflows.BackfillInput
	cmd := &cobra.Command{
		Use:   "backfill NAME",
		Short: "Read a pipeline's source again, in whole or in part, and wait",
		Args:  onePipeline,
		RunE: func(cmd *cobra.Command, args []string) error {
			// An unset shell variable must not turn a small job into a whole backfill.
			if cmd.Flags().Changed("where") && strings.TrimSpace(in.Where) == "" {
				return usagef("--where is empty; leave it out to read the whole source")
			}
			c, err := a.config()
			if err != nil {
				return err
			}
			settings, err := c.Pipeline(args[0])
			if err != nil {
				return err
			}
			in.Pipeline, in.Definition = settings.Name, settings.Definition().Hash()
			result, err := a.await(cmd.Context(), c, id, func(s *starter.Starter, o starter.Options) (workflows.Result, error) {
				return s.Backfill(cmd.Context(), in, o)
			})
			if err != nil {
				return err
			}
			return a.report(result, func(w io.Writer) { printRunResult(w, result) })
		},
	}
	cmd.Flags().StringVar(&in.Where, "where", "", "read only the source rows that match this `SQL` condition")
	cmd.Flags().Func("bbox", "read only the rows in the box `W,S,E,N`, in degrees", func(text string) (err error) {
		in.BBox, err = parseBox(text)
		return err
	})
	workflowIDFlag(cmd, &id)
	return a.reports(cmd)
}

func parseBox(text string) (box config.Box, err error) {
	for part := range strings.SplitSeq(text, ",") {
		degrees, err := strconv.ParseFloat(strings.TrimSpace(part), 64)
		if err != nil {
			return nil, errors.New("it must be four numbers, such as -0.5,51.3,0.3,51.7")
		}
		box = append(box, degrees)
	}
	if err := box.Check(); err != nil {
		return nil, fmt.Errorf("it %w", err)
	}
	return box, nil
}
