package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/secret"
)

// app is what the commands share.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	configFile     string
	json           bool
	logFormat      string
	logLevel       string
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
	return secret.Logger(slog.New(slog.NewTextHandler(a.stderr, &slog.HandlerOptions{Level: level})))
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
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// JSON allows some characters in a string that a terminal would act on.
	out := bufio.NewWriter(a.stdout)
	for _, r := range encoded.String() {
		if r > '~' && disruptive(r) {
			fmt.Fprintf(out, `\u%04x`, r)
		} else {
			_, _ = out.WriteRune(r) // Flush has the error
		}
	}
	return out.Flush()
}

func (a *app) warnf(format string, args ...any) {
	fmt.Fprintln(a.stderr, "warning:", oneLine(secret.Scrub(fmt.Sprintf(format, args...))))
}
