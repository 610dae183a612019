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
	// rows is the size of the data. The measures scale with it.
	rows int
	// rounds is how often each contender is timed.
	rounds int
	// pipelines is the size of the fleet.
	pipelines int
	binary    string
	out       string
	keep      bool
}

func main() {
	var o options
	flag.StringVar(&o.only, "only", "", "run just these `measures`, separated by commas")
	flag.StringVar(&o.skip, "skip", "", "leave out these `measures`")
	flag.IntVar(&o.rows, "rows", statedRows, "the size of the data, with which the measures scale")
	flag.IntVar(&o.rounds, "rounds", 5, "how often each contender is timed; slow ones are timed at most 3 times")
	flag.IntVar(&o.pipelines, "pipelines", 100, "the size of the fleet")
	flag.StringVar(&o.binary, "binary", "", "the `path` of the georefresh to time (default: build this checkout's)")
	flag.StringVar(&o.out, "out", ".dev/bench", "the `folder` for the results")
	flag.BoolVar(&o.keep, "keep", false, "keep the last run's results for the measures that do not run now")
	publishing := flag.Bool("publish", false, "run nothing, and write the last run's results into docs/")
	flag.Usage = usage
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	switch {
	case flag.NArg() > 0:
		err = fmt.Errorf("%q is no flag; -only chooses measures", flag.Arg(0))
	case *publishing:
		err = publish(o.out, "docs")
	default:
		err = run(ctx, o, os.Stdout, os.Stderr)
	}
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
	if o.rows < 1000 || o.rounds < 1 || o.pipelines < 10 {
		return errors.New("-rows must be at least 1000, -rounds at least 1, and -pipelines at least 10")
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
	if o.keep {
		if err := r.resume(o.out); err != nil {
			return err
		}
	}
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
		r.put(found)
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
