// Command bench times georefresh beside the alternatives, on servers of its own.
// docs/performance.md describes the method.
//
// Each measure_*.go registers one [measure]. The other files are what those share.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
)

// statedRows is the size for which the reaches are stated.
const statedRows = 1_000_000

// options are the flags.
type options struct {
	only, skip string
	// rows is the size of the data. Every measure scales with it.
	rows int
	// rounds is how often each contender is timed.
	rounds int
	binary string
	out    string
}

func main() {
	var o options
	flag.StringVar(&o.only, "only", "", "run just these `measures`, separated by commas")
	flag.StringVar(&o.skip, "skip", "", "leave out these `measures`")
	flag.IntVar(&o.rows, "rows", statedRows, "the size of the data, with which every measure scales")
	flag.IntVar(&o.rounds, "rounds", 5, "how often each contender is timed; slow ones are timed at most 3 times")
	flag.StringVar(&o.binary, "binary", "", "the `path` of the georefresh to time (default: build this checkout's)")
	flag.StringVar(&o.out, "out", ".dev/bench", "the `folder` for the results")
	flag.Usage = usage
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o, os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func usage() {
	w := flag.CommandLine.Output()
	fmt.Fprintln(w, "Flags:")
	flag.PrintDefaults()
	fmt.Fprintln(w, "\nMeasures:")
	for _, m := range measures {
		fmt.Fprintf(w, "  %-10s %s\n", m.name, m.about)
	}
}

// run fails for a wrong result, and not for a missed reach.
func run(ctx context.Context, o options, stdout, progress io.Writer) (err error) {
	if o.rows < 1000 || o.rounds < 1 {
		return errors.New("-rows must be at least 1000, and -rounds at least 1")
	}
	chosen, err := choose(o.only, o.skip)
	if err != nil {
		return err
	}
	l, err := openLab(ctx, o, progress)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.close(ctx)) }()

	r := report{Machine: l.machine(ctx), Rows: o.rows}
	r.printHeading(stdout)
	var failed []string
	for _, m := range chosen {
		found := l.take(ctx, m)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if found.Error != "" {
			failed = append(failed, m.name)
		}
		found.print(stdout)
		r.Outcomes = append(r.Outcomes, found)
		if err := r.save(o.out); err != nil {
			return err
		}
	}
	r.printReaches(stdout)
	fmt.Fprintln(stdout, "\nThe results are in", o.out)
	if failed != nil {
		return fmt.Errorf("these measures failed: %s", strings.Join(failed, ", "))
	}
	return nil
}
