package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/georefresh/georefresh/internal/demo"
)

func demoCommand(a *app) *cobra.Command {
	var o demo.Options
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Show real data that keeps changing on a live map, with temporary local servers",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if o.Interval <= 0 || o.Duration < 0 {
				return usagef("--interval must be above 0, and --duration not below it")
			}
			o.Notices = a.stderr
			fmt.Fprintln(a.stderr, "Starting PostGIS and Temporal...")
			return demo.Run(cmd.Context(), o, &demoPrinter{app: a})
		},
	}
	cmd.Flags().DurationVar(&o.Duration, "duration", 0, "stop this long after the first loads (default: at Ctrl-C)")
	cmd.Flags().DurationVar(&o.Interval, "interval", 1500*time.Millisecond, "the time from one change to the next")
	cmd.Flags().IntVar(&o.ConsolePort, "console-port", 8080, "the console's `port`; if it is taken or 0, any free one")
	portFlags(cmd, &o.Ports)
	return cmd
}

// demoPrinter is a [demo.Listener].
type demoPrinter struct {
	*app
	consoleURL string
	lines      int
}

// demoPage is the number of lines after which the console's address would have scrolled away.
const demoPage = 20

const demoLine = "%-8s  %-8s  %8s  %7s  %7s  %8s  %4s  %12s  %6s  %s\n"

func (p *demoPrinter) Started(s demo.Setting) {
	fmt.Fprintln(p.stdout)
	printColumns(p.stdout, append(serverRows(s.Servers),
		[]string{"Configuration", s.ConfigFile}, []string{"Tile lists", s.TileLists}, []string{"Worker's log", s.WorkerLog}))

	exports := append(temporalExport(s.Servers), "GEOREFRESH_CONFIG="+shellQuoted(s.ConfigFile))
	fmt.Fprintf(p.stdout, `
To try in another terminal:
  export %s
  %s status
  %[2]s dlq list counties
  psql %s -c "UPDATE counties SET name = upper(name) WHERE state = '48'"

The US counties (Census Bureau) are captured by trigger, and a week of earthquakes (USGS)
by watermark. The edits to them are invented. Ctrl-C stops the demo and removes its data.

`, strings.Join(exports, " "), shellQuoted(os.Args[0]), shellQuoted(s.DatabaseURL))
	p.heading()
}

func (p *demoPrinter) heading() {
	fmt.Fprintf(p.stdout, demoLine, "time", "pipeline", "inserted", "updated", "deleted", "repaired", "dead", "tiles purged", "took", "change")
}

func (p *demoPrinter) Live(consoleURL string) {
	p.consoleURL, p.lines = consoleURL, 0
	fmt.Fprintf(p.stdout, "\nWatch the live map at %s\n\n", consoleURL)
}

func (p *demoPrinter) Applied(b demo.Batch) {
	if p.lines == demoPage {
		p.Live(p.consoleURL)
	}
	if p.lines++; p.lines == 1 && !b.First {
		p.heading()
	}
	n := humanize.Comma
	tiles := n(b.DirtyTiles)
	if b.First {
		tiles = "all"
	}
	fmt.Fprintf(p.stdout, demoLine, b.AppliedAt.Local().Format(time.TimeOnly), b.Pipeline, n(b.Inserted), n(b.Updated), n(b.Deleted),
		n(b.Repaired), n(b.RowsFailed), tiles, roughly(time.Duration(b.DurationMS)*time.Millisecond),
		clipped(printable(b.Change), 60))
}

func (p *demoPrinter) Failed(err error) { fmt.Fprintln(p.stderr, "error:", oneLine(err.Error())) }
