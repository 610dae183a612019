package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/georefresh/georefresh/internal/check"
	"github.com/georefresh/georefresh/internal/config"
)

func checkCommand(a *app) *cobra.Command {
	var sql bool
	var part string
	cmd := a.reports(&cobra.Command{
		Use:   "check [NAME]",
		Short: "List what is missing or would change, and change nothing",
		Long: `List what is missing or would change, and change nothing.

The status is 0 if there are only warnings and changes, 2 if the configuration does
not fit the databases or a right is missing, and 1 if a database cannot be reached.
With --sql, the errors that the SQL mends do not count.`,
		Example: `  georefresh check
  georefresh check --sql > setup.sql    # for a DBA: psql -v ON_ERROR_STOP=1 -f setup.sql`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, names []string) error {
			switch side := check.Side(part); {
			case sql && a.json:
				return usagef("--sql and --json cannot be used together")
			case side != "" && (!sql || side != check.Source && side != check.Target):
				return usagef("--part goes with --sql, and is source or target")
			}
			r, err := a.runtime()
			if err != nil {
				return err
			}
			defer r.Close()
			report, err := check.Run(cmd.Context(), r, names...)
			if err != nil {
				return err
			}
			if sql {
				fmt.Fprint(a.stdout, report.Script(check.Side(part)))
				report = report.AfterScript()
				printFindings(a.stderr, report.Findings, false)
			} else {
				report.AskTemporal(cmd.Context())
				err = a.report(report, func(w io.Writer) { printCheck(w, report) })
			}
			return errors.Join(err, checkVerdict(r.Config(), report))
		},
	})
	cmd.Flags().BoolVar(&sql, "sql", false, "print the set-up for a DBA to run")
	cmd.Flags().StringVar(&part, "part", "", "with --sql, print only the part for one `database`: source or target")
	return cmd
}

// checkVerdict returns the error that gives the exit status.
func checkVerdict(c *config.Config, report *check.Report) error {
	switch errs := report.Count(check.Error); {
	case report.Unreachable:
		return errors.New("the check is not complete, since a server did not answer")
	case errs > 0:
		return &config.Error{Path: c.Path, Problems: []config.Problem{{Text: "the check found " + counted(int64(errs), "error", "errors")}}}
	}
	return nil
}

func printCheck(w io.Writer, report *check.Report) {
	printFindings(w, report.Findings, true)
	count := func(level check.Level) string {
		return counted(int64(report.Count(level)), string(level), string(level)+"s")
	}
	fmt.Fprintf(w, "Checked %s: %s, %s, %s. Nothing was changed.\n",
		strings.Join(report.Pipelines, ", "), count(check.Error), count(check.Warning), count(check.Change))
}

func printFindings(w io.Writer, findings []check.Finding, withSQL bool) {
	const indent = "           "
	for _, f := range findings {
		if f.Pipeline != "" {
			f.Message = f.Pipeline + ": " + f.Message
		}
		fmt.Fprintf(w, "%-7s  %s\n", f.Level, oneLine(f.Message))
		if withSQL && len(f.SQL) > 0 {
			statements := printableLines(strings.ReplaceAll(strings.Join(f.SQL, ";\n"), "\t", "  ") + ";")
			fmt.Fprintln(w, indent+strings.ReplaceAll(statements, "\n", "\n"+indent))
		}
	}
}
