package main

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/dev"
	"github.com/georefresh/georefresh/starter"
	"github.com/georefresh/georefresh/workflows"
)

func devCommand(a *app) *cobra.Command {
	var o dev.Options
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run a local Temporal, a worker and, if need be, PostGIS, until Ctrl-C",
		Long: `Run a local Temporal, a worker and, if need be, PostGIS, until Ctrl-C.

PostGIS is started if there is no configuration yet, or if it refers to
${DATABASE_URL} and that is not set. Temporal is started unless TEMPORAL_ADDRESS
is set. At the start, and after each edit of the configuration, every pipeline
is refreshed and the schedules are applied.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			o.ConfigFile, o.Notices, o.Log = config.Find(a.configFile), a.stderr, a.logger(slog.LevelWarn)
			o.Dir = cmp.Or(o.Dir, filepath.Join(filepath.Dir(o.ConfigFile), ".georefresh"))
			return dev.Run(cmd.Context(), o, devPrinter{app: a, options: o})
		},
	}
	cmd.Flags().StringVar(&o.Dir, "dir", "", "the `folder` that keeps the servers' data (default: .georefresh beside the configuration)")
	portFlags(cmd, &o.Ports)
	return cmd
}

func portFlags(cmd *cobra.Command, ports *dev.Ports) {
	const orAny = "; if it is taken or 0, any free one"
	cmd.Flags().IntVar(&ports.Database, "db-port", dev.DefaultPorts.Database, "PostgreSQL's `port`"+orAny)
	cmd.Flags().IntVar(&ports.Temporal, "port", dev.DefaultPorts.Temporal, "Temporal's `port`"+orAny)
	cmd.Flags().IntVar(&ports.UI, "ui-port", dev.DefaultPorts.UI, "the `port` of Temporal's UI"+orAny)
}

// devPrinter is a [dev.Listener].
type devPrinter struct {
	*app
	options dev.Options
}

func (p devPrinter) Started(s *dev.Servers) {
	rows := serverRows(s)
	if s.DatabaseURL != "" || s.TemporalAddress != "" {
		rows = append(rows, []string{"Data and logs", p.options.Dir})
	}
	printColumns(p.stdout, rows)

	exports := temporalExport(s)
	if s.DatabaseURL != "" {
		exports = append(exports, "DATABASE_URL="+shellQuoted(s.DatabaseURL))
	}
	if len(exports) > 0 {
		fmt.Fprintf(p.stdout, "\nIn another terminal, first run:\n  export %s\n", strings.Join(exports, " "))
	}
	fmt.Fprintln(p.stdout)
}

func (p devPrinter) Waiting() {
	fmt.Fprintf(p.stdout, "There is no %s yet. The worker starts once `georefresh init TABLE` has written it.\n", printable(p.options.ConfigFile))
}

func (p devPrinter) Refreshed(r workflows.Result) {
	printRunResult(p.stdout, r)
	for _, warning := range r.Warnings {
		p.warnf("%s", warning)
	}
	if r.Paused {
		p.warnf("%[1]s is paused; run `georefresh resume %[1]s`", r.Pipeline)
	}
}

func (p devPrinter) Scheduled(changes []starter.ScheduleChange) {
	printScheduleChanges(p.stdout, changes)
	fmt.Fprintln(p.stdout, "The worker is running. `georefresh refresh NAME` refreshes at once; Ctrl-C stops.")
}

func (p devPrinter) Failed(err error) { fmt.Fprintln(p.stderr, "error:", printableLines(err.Error())) }

func serverRows(s *dev.Servers) (rows [][]string) {
	if s.DatabaseURL != "" {
		rows = append(rows, []string{"Database", s.DatabaseURL + "  (" + s.DatabaseVersion + ")"})
	}
	if s.TemporalAddress == "" {
		return append(rows, []string{"Temporal", os.Getenv("TEMPORAL_ADDRESS") + "  (from TEMPORAL_ADDRESS)"})
	}
	return append(rows, []string{"Temporal", s.TemporalAddress}, []string{"Temporal UI", "http://" + s.UIAddress})
}

// temporalExport returns the assignment, if any, that other commands need to find the local Temporal.
func temporalExport(s *dev.Servers) []string {
	usual := strings.HasSuffix(s.TemporalAddress, fmt.Sprintf(":%d", dev.DefaultPorts.Temporal))
	if s.TemporalAddress == "" || usual && os.Getenv("TEMPORAL_ADDRESS") == "" {
		return nil
	}
	return []string{"TEMPORAL_ADDRESS=" + s.TemporalAddress}
}

var plainInShell = regexp.MustCompile(`^[\w./:@-]+$`)

// shellQuoted returns text as one word of a command that is printed for pasting.
func shellQuoted(text string) string {
	if plainInShell.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(printable(text), "'", `'\''`) + "'"
}
