package main

import (
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/georefresh/georefresh/worker"
)

func workerCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "worker",
		Short: "Run a worker until SIGTERM",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return worker.Run(cmd.Context(), worker.Options{ConfigFile: a.configFile, Logger: a.logger(slog.LevelInfo)})
		},
	}
}
