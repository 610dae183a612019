package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	resultsFile = "results.json"
	pageFile    = "performance.md"
	plotFile    = "performance.svg"

	// These enclose the figures in the page.
	figuresBegin = "<!-- The figures from here are written by: make bench BENCHFLAGS=-publish -->\n"
	figuresEnd   = "<!-- The written figures end here. -->\n"
)

func (r report) save(dir string) error {
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return errors.Join(write(dir, resultsFile, string(text)+"\n"), write(dir, pageFile, r.markdown()), write(dir, plotFile, r.plot()))
}

func write(dir, name, text string) error {
	return os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644)
}

func loadReport(dir string) (r report, err error) {
	text, err := os.ReadFile(filepath.Join(dir, resultsFile))
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	if err != nil {
		err = fmt.Errorf("read the results of the last run: %w", err)
	}
	return r, err
}

// resume takes over the outcomes of the last run, which must have been like this one.
func (r *report) resume(dir string) error {
	last, err := loadReport(dir)
	if err == nil && (last.Machine != r.Machine || last.Rows != r.Rows) {
		return errors.New("the last run had another machine or size, so its results cannot be kept")
	}
	r.Outcomes = last.Outcomes
	return err
}

// put replaces a measure's outcome, and keeps them in the order of a run.
func (r *report) put(o outcome) {
	place := func(o outcome) int {
		return slices.IndexFunc(measures, func(m measure) bool { return m.name == o.Measure })
	}
	r.Outcomes = append(slices.DeleteFunc(r.Outcomes, func(old outcome) bool { return old.Measure == o.Measure }), o)
	slices.SortStableFunc(r.Outcomes, func(a, b outcome) int { return cmp.Compare(place(a), place(b)) })
}

// publish writes the last run's figures and plot into the folder of the docs.
func publish(results, docs string) error {
	r, err := loadReport(results)
	if err != nil {
		return err
	}
	for _, o := range r.Outcomes {
		if o.Error != "" {
			return fmt.Errorf("%s has failed; run it again with -keep -only %[1]s", o.Measure)
		}
	}
	page, err := os.ReadFile(filepath.Join(docs, pageFile))
	if err != nil {
		return err
	}
	head, rest, _ := strings.Cut(string(page), figuresBegin)
	_, tail, found := strings.Cut(rest, figuresEnd)
	if !found {
		return fmt.Errorf("%s lacks the two comments that enclose its figures", pageFile)
	}
	return errors.Join(write(docs, pageFile, head+figuresBegin+"\n"+r.markdown()+"\n"+figuresEnd+tail), write(docs, plotFile, r.plot()))
}
