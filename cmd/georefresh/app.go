package main

import (
	"encoding/json"
	"io"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pipeline"
)

// app is what the commands share.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	configFile     string
	json           bool
}

func (a *app) config() (*config.Config, error) { return config.Load(config.Find(a.configFile)) }

// runtime opens the configuration's databases. The caller closes it.
func (a *app) runtime() (*pipeline.Runtime, error) {
	c, err := a.config()
	if err != nil {
		return nil, err
	}
	return pipeline.Open(c, a.logger(slog.LevelWarn))
}

func (a *app) logger(level slog.Level) *slog.Logger {
	return slog.New(slog.NewTextHandler(a.stderr, &slog.HandlerOptions{Level: level}))
}

// reports gives a command the --json flag.
func (a *app) reports(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&a.json, "json", false, "print one JSON value")
	return cmd
}

// report prints value as JSON if that was asked for, and otherwise calls text.
func (a *app) report(value any, text func(w io.Writer)) error {
	if !a.json {
		text(a.stdout)
		return nil
	}
	encoder := json.NewEncoder(a.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
