package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/status"
)

func printStatusDetail(w io.Writer, s status.Pipeline) {
	fmt.Fprintln(w, printable(fmt.Sprintf("%s: %s (%s to %s)", s.Name, stateText(s), s.Source, s.Target)))
	if len(s.Upstream) > 0 {
		fmt.Fprintln(w, "  fed by", strings.Join(s.Upstream, ", "))
	}
	if len(s.Downstream) > 0 {
		fmt.Fprintln(w, "  feeds", strings.Join(s.Downstream, ", "))
	}
	if s.Checkpoint != nil {
		lastBatch := fmt.Sprint(s.LastBatch)
		if s.LastBatchAt != nil {
			lastBatch += ", " + timeAgo(s.LastBatchAt)
		}
		rows := [][]string{
			{"  lag", lagText(s)},
			{"  caught up", timeAgo(s.CaughtUpAt)},
			{"  checkpoint", clipped(string(s.Checkpoint), 60)},
			{"  last batch", lastBatch},
			{"  active rows", humanize.Comma(s.ActiveRows)},
			{"  checksum", s.Checksum},
			{"  dead letters", humanize.Comma(s.DeadLetters)},
			{"  queued keys", humanize.Comma(s.QueuedKeys)},
		}
		if s.Lag != nil && s.Lag.RetainedWAL != nil {
			rows = append(rows, []string{"  retained WAL", humanize.Bytes(uint64(*s.Lag.RetainedWAL))})
		}
		if b := s.Backpressure; b != nil {
			rows = append(rows, []string{"  backpressure", backpressureText(b)})
		}
		if p := s.Partitions; p != nil {
			rows = append(rows, []string{"  partitions", humanize.Comma(p.Count)}, []string{"  late arrivals", humanize.Comma(p.LateArrivals)})
		}
		if v := s.Verification; v != nil {
			rows = append(rows, []string{"  verified", timeAgo(&v.At)})
		}
		if m := s.Maintenance; m != nil {
			rows = append(rows, []string{"  maintained", maintenanceText(m)})
		}
		for _, c := range s.Caches {
			rows = append(rows, []string{"  cache " + c.Name, counted(c.PurgesPending, "purge", "purges") + " pending"})
		}
		printColumns(w, rows)
	}
	for _, note := range statusNotes(s) {
		fmt.Fprintln(w, oneLine(note))
	}
}

// statusNotes says what needs attention, and what to do about it.
func statusNotes(s status.Pipeline) (notes []string) {
	notef := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	switch s.State {
	case status.New:
		notef("it has not run yet; run `georefresh refresh %s`", s.Name)
	case status.Paused:
		notef("its changes wait until `georefresh resume %s`", s.Name)
	}
	if p := s.Partitions; p != nil && p.LateArrivals > 0 {
		notef("it has %s; see `georefresh late list %s`", lateArrivals(p.LateArrivals), s.Name)
	}
	if s.BaselineDue != "" {
		notef("its baseline is unfinished; the whole source is read because %s", s.BaselineDue)
	}
	for _, h := range s.Holds {
		held := fmt.Sprintf("a delete of %s of %s rows", humanize.Comma(h.Deletes), humanize.Comma(h.LayerRows))
		if h.Deletes == 0 {
			held = fmt.Sprintf("a change that fails the gate %s (%s)", h.Gate, h.Reason)
		}
		if h.Decision == nil {
			notef("%s is held; run `georefresh approve %[2]s` or `georefresh reject %[2]s`", held, s.Name)
		} else {
			notef("the decision to %[1]s %[2]s is not carried out yet; `georefresh %[1]s %[3]s` does that now", *h.Decision, held, s.Name)
		}
	}
	if slices.ContainsFunc(s.Holds, func(h status.Hold) bool { return h.Backfill && h.Decision == nil }) {
		notef("a hold on a backfill or a repair stops no refresh; if the source is mended, run that backfill or repair again to clear it")
	}
	if v := s.Verification; v != nil && v.Drifting {
		found := driftText(v.Missing, v.Extra, v.Different)
		if v.Unexplained {
			found += ", and a checksum that is off"
		}
		for _, table := range v.Rollups {
			found += ", and the rollup " + table
		}
		notef("the last verification found drift (%s); run `georefresh verify %s --repair`", found, s.Name)
	}
	notes = append(notes, columnNotes(s)...)
	notes = append(notes, backpressureNotes(s.Backpressure)...)
	notes = append(notes, maintenanceNotes(s)...)
	if s.Failure != nil {
		notef("a run failed %s: %s", timeAgo(&s.Failure.At), s.Failure.Message)
	}
	for _, r := range s.Retrying {
		notef("the step %s is being retried, and first failed %s: %s", r.Step, timeAgo(&r.Since), r.Message)
	}
	if s.LagUnknown != "" && (s.Failure == nil || !strings.HasSuffix(s.LagUnknown, s.Failure.Message)) {
		notef("%s", s.LagUnknown)
	}
	for _, c := range s.Caches {
		if c.LastFailure != nil {
			notef("the last purge of the cache %s failed: %s", c.Name, *c.LastFailure)
		}
	}
	return notes
}

func columnNotes(s status.Pipeline) (notes []string) {
	var waiting []string
	for _, c := range s.NewColumns {
		if c.Approved {
			notes = append(notes, fmt.Sprintf("the next refresh adds the new column %q", c.Name))
		} else {
			waiting = append(waiting, c.Name)
		}
	}
	if waiting != nil {
		notes = append(notes, pipeline.Question(s.Name, waiting))
	}
	return notes
}

func stateText(s status.Pipeline) string {
	if s.Following {
		return s.State + ", following"
	}
	return s.State
}

func lagText(s status.Pipeline) string {
	switch {
	case s.LagUnknown != "":
		return "unknown"
	case s.Lag == nil:
		return "-"
	case s.Lag.Changes == 0:
		return "none"
	}
	text := counted(s.Lag.Changes, "change", "changes")
	if s.Lag.Capped {
		text = "at least " + text
	}
	if s.Lag.Seconds > 0 {
		text += ", " + roughly(time.Duration(s.Lag.Seconds*float64(time.Second)))
	}
	return text
}

func timeAgo(t *time.Time) string {
	if t == nil {
		return "never"
	} else if time.Since(*t) < time.Second { // the database's clock may be ahead
		return "just now"
	}
	return humanize.Time(*t)
}
