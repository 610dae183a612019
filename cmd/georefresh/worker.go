package main

import (
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/worker"
)

func workerCommand(a *app) *cobra.Command {
	var format, levelName, address string
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Run a worker until SIGTERM",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if address != "" && !config.IsListenAddress(address) {
				return usagef("--listen must be a host and a port, such as 127.0.0.1:9090, not %q", address)
			}
			var level slog.Level
			if err := level.UnmarshalText([]byte(levelName)); err != nil {
				return usagef("--log-level must be debug, info, warn or error, not %q", levelName)
			}
			log := a.logger(level)
			if format == "json" {
				log = slog.New(slog.NewJSONHandler(a.stderr, &slog.HandlerOptions{Level: level}))
			} else if format != "text" {
				return usagef("--log-format must be text or json, not %q", format)
			}
			return worker.Run(cmd.Context(), worker.Options{ConfigFile: a.configFile, Logger: log, Listen: address})
		},
	}
	cmd.Flags().StringVar(&address, "listen", "", "the `address` of the worker's HTTP routes, such as /readyz (default worker.listen, or none)")
	cmd.Flags().StringVar(&format, "log-format", "text", "the log's `format`: text or json")
	cmd.Flags().StringVar(&levelName, "log-level", "info", "the lowest `level` to log: debug, info, warn or error")
	return cmd
}
