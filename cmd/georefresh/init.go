package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/georefresh/georefresh/internal/check"
	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/scaffold"
)

func initCommand(a *app) *cobra.Command {
	var o scaffold.Options
	var table, target string
	cmd := a.reports(&cobra.Command{
		Use:   "init [TABLE | FILE | URL]",
		Short: "Write a configuration from a source table or file, or list the spatial tables",
		Example: `  georefresh init --database postgres://me@localhost/gis public.parcels
  georefresh init 'public."Roads 2"' --capture watermark
  georefresh init 'drop/parcels-*.csv' --key parcel_id`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) > 0 && table+o.Files != "", table != "" && o.Files != "":
				return usagef("name the source once: as an argument, with --table or with --files")
			case len(args) > 0 && scaffold.NamesFiles(args[0]):
				o.Files = args[0]
			case len(args) > 0:
				table = args[0]
			}
			if err := errors.Join(parseTableName(&o.Table, table), parseTableName(&o.Target, target), checkInitFlags(cmd, o)); err != nil {
				return err
			}
			// Not the flag's default, which --help would show with its password.
			if o.Database = cmp.Or(o.Database, os.Getenv("DATABASE_URL")); o.Database == "" {
				return usagef("give the database's URL with --database or DATABASE_URL; `georefresh dev` starts a local one")
			}
			o.Path = config.Find(a.configFile)
			err := a.scaffold(cmd.Context(), o)
			if _, mistake := errors.AsType[scaffold.OptionError](err); mistake {
				return usageError{err}
			}
			return err
		},
	})
	flags := cmd.Flags()
	flags.StringVar(&o.Database, "database", "", "the `URL` of the database for the target and the state (default $DATABASE_URL)")
	flags.StringVar(&o.SourceDatabase, "source-database", "", "the `URL` of the source's database, if it is another")
	flags.StringVar(&table, "table", "", "the source `table`, written as in SQL")
	flags.StringVar(&o.Files, "files", "", "the source file, a `glob` in quotes, or an http(s) URL")
	flags.StringVar(&target, "target", "", "the target `table` (default: the source's name in the schema live)")
	flags.StringVar(&o.Name, "name", "", "the pipeline's `name` (default: after the source)")
	flags.StringVar(&o.Capture, "capture", "", "`how` changes are found: trigger, logical, watermark or snapshot; the last two need only SELECT (default: trigger, and snapshot for a view)")
	flags.StringVar(&o.UpdatedAt, "updated-at", "", "the watermark's `column` (default: guessed by its name)")
	flags.StringArrayVar(&o.Key, "key", nil, "a `column` of the key, once for each (default: the primary key, or a guess for a file)")
	flags.StringVar(&o.Geometry, "geometry", "", "the geometry `column`, if a table has several; a CSV file's column of WKT")
	flags.IntVar(&o.SRID, "srid", 0, "the source's `SRID`, if its shapes have none")
	flags.StringVar(&o.Contents, "contents", "", "`what` each file holds: snapshot (default), or changes")
	flags.StringVar(&o.Format, "format", "", "the files' `format`: geojson, csv, geopackage or shapefile (default: by their content)")
	flags.StringVar(&o.Layer, "layer", "", "the `layer`, if a GeoPackage or a zip has several")
	flags.StringVar(&o.Encoding, "encoding", "", "the files' `encoding` (default: by their content)")
	flags.StringVar(&o.Longitude, "longitude", "", "a CSV file's `column` of longitudes or eastings (default: guessed by its name)")
	flags.StringVar(&o.Latitude, "latitude", "", "a CSV file's `column` of latitudes or northings (default: guessed by its name)")
	flags.StringVar(&o.TokenVariable, "token-from", "", "the environment `variable` with the URL's bearer token")
	flags.BoolVar(&o.Force, "force", false, "replace the file if it exists")
	return cmd
}

// checkInitFlags refuses a flag that is for the other kind of source.
func checkInitFlags(cmd *cobra.Command, o scaffold.Options) error {
	others, kind := []string{"contents", "format", "layer", "encoding", "longitude", "latitude", "token-from"}, "a file"
	if o.Files != "" {
		others, kind = []string{"source-database", "capture", "updated-at"}, "a table"
	}
	if i := slices.IndexFunc(others, cmd.Flags().Changed); i >= 0 {
		return usagef("--%s goes only with %s", others[i], kind)
	}
	return nil
}

func parseTableName(table *config.Table, text string) error {
	if text == "" {
		return nil
	}
	err := table.UnmarshalText([]byte(text))
	switch {
	case err == nil:
		return nil
	case strings.Contains(text, "://") || strings.Contains(text, "password="): // not to be quoted
		return usagef("that is no table's name; a database's URL goes after --database")
	}
	return usageError{err}
}

func (a *app) scaffold(ctx context.Context, o scaffold.Options) error {
	if o.Table.Name == "" && o.Files == "" {
		tables, err := scaffold.Tables(ctx, o)
		if err != nil {
			return err
		}
		return a.report(tables, func(w io.Writer) { printSpatialTables(w, tables) })
	}
	written, err := scaffold.Write(ctx, o)
	if err != nil {
		return err
	}
	return a.report(written, func(w io.Writer) { a.printWritten(w, written) })
}

func printSpatialTables(w io.Writer, tables []scaffold.Table) {
	if len(tables) == 0 {
		fmt.Fprintln(w, "The database has no table with a geometry or geography column.")
		return
	}
	rows := [][]string{{"TABLE", "ROWS", "GEOMETRY"}}
	for _, t := range tables {
		estimate := "?"
		if t.Rows >= 0 {
			estimate = "~" + humanize.Comma(t.Rows)
		}
		rows = append(rows, []string{t.Table.String(), estimate, strings.Join(t.Geometry, ", ")})
	}
	printColumns(w, rows)
	fmt.Fprintf(w, "\nRun the same command with one of them, such as --table %s\n", shellQuoted(tables[0].Table.String()))
}

// keyNote shows a file's key, which may be a guess.
func keyNote(key []string) string {
	if len(key) == 0 {
		return "No column both looks like a key and has a different value in every row, so rows are keyed by their content, " +
			"and an edit is a delete and an insert. To use a column all the same, run this again with --force --key COLUMN."
	}
	return "Its rows are keyed by " + strings.Join(key, ", ") + "."
}

func (a *app) printWritten(w io.Writer, r *scaffold.Result) {
	how := ", by " + r.Capture
	if r.Capture == config.CaptureFiles {
		how = ""
	}
	fmt.Fprintln(w, printable(fmt.Sprintf("Wrote %s: the pipeline %s keeps %s in step with %s%s.", r.Path, r.Pipeline, r.Target, r.Source, how)))
	if r.Capture == config.CaptureFiles {
		fmt.Fprintln(w, printable(keyNote(r.Key)))
	}
	printFindings(w, r.Findings, false)
	for _, e := range r.Exports {
		scheme := "postgres"
		if e.Flag == "--files" {
			scheme = "https"
		}
		fmt.Fprintf(w, "\nThe file holds no password. Set %s to the URL that you gave as %s:\n  export %[1]s='%[3]s://...'\n", e.Variable, e.Flag, scheme)
	}
	lead, next := "Next", "georefresh dev"
	if slices.ContainsFunc(r.Findings, func(f check.Finding) bool { return f.Level == check.Error }) {
		lead = "Once `georefresh check` finds no error"
	}
	if a.configFile != "" {
		next += " --config " + shellQuoted(a.configFile)
	}
	fmt.Fprintf(w, "\n%s, run:\n  %s\n", lead, next)
}
