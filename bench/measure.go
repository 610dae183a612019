package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// measure is one question about speed.
type measure struct {
	name  string // for -only and -skip
	about string
	order int // its place in a run
	run   func(context.Context, *trial) error
}

var measures []measure

func register(m measure) {
	measures = append(measures, m)
	slices.SortStableFunc(measures, func(a, b measure) int { return cmp.Compare(a.order, b.order) })
}

// choose takes two lists of names, separated by commas.
func choose(only, skip string) ([]measure, error) {
	split := func(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }
	wanted, unwanted := split(only), split(skip)
	for _, name := range slices.Concat(wanted, unwanted) {
		if !slices.ContainsFunc(measures, func(m measure) bool { return m.name == name }) {
			return nil, fmt.Errorf("there is no measure %q; -help lists them", name)
		}
	}
	return slices.DeleteFunc(slices.Clone(measures), func(m measure) bool {
		return slices.Contains(unwanted, m.name) || len(wanted) > 0 && !slices.Contains(wanted, m.name)
	}), nil
}

// leftOut is the error of a measure that lacks a data set or a program. It is reported, and is no failure.
type leftOut string //nolint:errname // it reads as the reason: return leftOut("nginx is not installed")

func (reason leftOut) Error() string { return string(reason) }

// trial is one run of a measure. What it makes or starts goes when the measure ends.
type trial struct {
	*lab
	cleanups
	// dir is a folder of its own.
	dir     string
	outcome outcome
}

// take runs a measure. A failure is part of the outcome, so that the other measures go on.
func (l *lab) take(ctx context.Context, m measure) outcome {
	began := time.Now()
	l.logf("%s: %s", m.name, m.about)
	t := &trial{lab: l, dir: filepath.Join(l.dir, m.name), outcome: outcome{Measure: m.name}}
	err := os.Mkdir(t.dir, 0o755)
	if err == nil {
		err = errors.Join(m.run(ctx, t), t.undo(ctx))
	}
	if reason, ok := errors.AsType[leftOut](err); ok {
		t.outcome.LeftOut = string(reason)
	} else if err != nil {
		t.outcome.Error = errors.Join(err, t.keepLogs()).Error()
	}
	_ = os.RemoveAll(t.dir) // or else it goes with the lab's
	t.outcome.Seconds = time.Since(began).Seconds()
	return t.outcome
}

// keepLogs copies those of the trial's processes to the folder of the results.
func (t *trial) keepLogs() error {
	logs, _ := filepath.Glob(filepath.Join(t.dir, "*.log"))
	err := os.MkdirAll(t.out, 0o755)
	for _, log := range logs {
		err = errors.Join(err, write(t.out, t.outcome.Measure+"-"+filepath.Base(log), fileText(log)))
	}
	return err
}

// record adds an empty result to the outcome. A [race] does that by itself.
func (t *trial) record(title string, u unit) *result {
	r := &result{Title: title, Unit: u}
	t.outcome.Results = append(t.outcome.Results, r)
	return r
}

// corpus returns the path of one of the full data sets, such as "cities-v1".
func corpus(name string) (string, error) {
	dir := os.Getenv("GEOREFRESH_CORPUS")
	if dir == "" {
		return "", leftOut("GEOREFRESH_CORPUS is not set; it names the folder that has " + name + ".geojsonl.gz")
	}
	return filepath.Abs(filepath.Join(dir, name+".geojsonl.gz"))
}

// cleanups are undone last first.
type cleanups []func(context.Context) error

func (c *cleanups) atEnd(f func(context.Context) error) { *c = append(*c, f) }

func (c *cleanups) undo(ctx context.Context) error {
	var errs []error
	for _, f := range slices.Backward(*c) {
		errs = append(errs, f(context.WithoutCancel(ctx)))
	}
	*c = nil
	return errors.Join(errs...)
}
