package main

import (
	"log/slog"

	"github.com/spf13/cobra"
)

// logs gives a command that keeps running the flags for its log.
func (a *app) logs(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVar(&a.logFormat, "log-format", "text", "the log's `format`: text or json")
	cmd.Flags().StringVar(&a.logLevel, "log-level", "info", "the lowest `level` to log: debug, info, warn or error")
	return cmd
}

// chosenLogger returns the logger that those flags ask for.
func (a *app) chosenLogger() (*slog.Logger, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(a.logLevel)); err != nil {
		return nil, usagef("--log-level must be debug, info, warn or error, not %q", a.logLevel)
	}
	switch a.logFormat {
	case "text":
		return a.logger(level), nil
	case "json":
		return slog.New(slog.NewJSONHandler(a.stderr, &slog.HandlerOptions{Level: level})), nil
	}
	return nil, usagef("--log-format must be text or json, not %q", a.logFormat)
}
