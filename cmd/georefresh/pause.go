package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"
)

func pauseCommand(a *app) *cobra.Command {
	return setPausedCommand(a, true, "pause NAME", "Stop applying a pipeline's changes",
		"%[1]s is paused. Its changes wait until `georefresh resume %[1]s`; pending purges still go out.\n")
}

func resumeCommand(a *app) *cobra.Command {
	return setPausedCommand(a, false, "resume NAME", "Let a paused pipeline go on",
		"%s is resumed. Its next refresh catches up.\n")
}

func setPausedCommand(a *app, paused bool, use, short, done string) *cobra.Command {
	return a.reports(&cobra.Command{
		Use:   use,
		Short: short,
		Args:  onePipeline,
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := a.runtime()
			if err != nil {
				return err
			}
			defer r.Close()
			if err := r.SetPaused(cmd.Context(), args[0], paused); err != nil {
				return err
			}
			return a.report(map[string]any{"pipeline": args[0], "paused": paused}, func(w io.Writer) { fmt.Fprintf(w, done, args[0]) })
		},
	})
}
