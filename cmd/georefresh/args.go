package main

import (
	"strings"

	"github.com/spf13/cobra"
)

// onePipeline is the check of a command that takes a pipeline's name.
func onePipeline(_ *cobra.Command, args []string) error {
	switch len(args) {
	case 0:
		return usagef("name a pipeline")
	case 1:
		return nil
	}
	return usagef("name only one pipeline, not %d", len(args))
}

// demandSubcommands makes it bad usage to stop at a command that only groups
// others. Cobra would print its help and succeed, which a script would not notice.
func demandSubcommands(cmd *cobra.Command) {
	var names []string
	for _, sub := range cmd.Commands() {
		demandSubcommands(sub)
		names = append(names, sub.Name())
	}
	if cmd.Runnable() {
		return
	}
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) > 0 {
			return usagef("unknown command %q; choose from %s", args[0], strings.Join(names, ", "))
		}
		return usagef("name a command: %s", strings.Join(names, ", "))
	}
}
