//go:build linux

package soak

import (
	"fmt"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/georefresh/georefresh/test/soak/oracle"
)

const aimed = "aimed"

// tally counts what a soak has done. Its zero value is ready.
type tally struct {
	began, ended, recovered time.Time

	mu        sync.Mutex
	counts    map[string]int // of each fault, each command that succeeded, and the faults that hit a transaction
	lags      map[string]time.Duration
	histories map[string]oracle.History
}

func (t *tally) update(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts, t.lags, t.histories = map[string]int{}, map[string]time.Duration{}, map[string]oracle.History{}
	}
	change()
}

func (t *tally) add(name string) { t.update(func() { t.counts[name]++ }) }

func (t *tally) noteLag(layer string, lag time.Duration) {
	t.update(func() { t.lags[layer] = max(t.lags[layer], lag) })
}

func (t *tally) noteHistory(layer string, h oracle.History) {
	t.update(func() { t.histories[layer] = h })
}

// summary is for a soak that has ended.
func (w *world) summary() string {
	var text strings.Builder
	out, t := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0), &w.tally
	fmt.Fprint(out, "fault\ttimes\n")
	total := 0
	for _, f := range faults {
		fmt.Fprintf(out, "%s\t%d\n", f.name, t.counts[f.name])
		total += t.counts[f.name]
	}
	fmt.Fprintf(out, "all\t%d\n\n%d faults hit a transaction. The cache refused %d requests. %d manual refreshes and %d backfills ran to their end.\n",
		total, t.counts[aimed], w.cache.refused.Load(), t.counts["refresh"], t.counts["backfill"])

	fmt.Fprint(out, "\npipeline\tchanges\tbatches\tof backfills\trows written\tpurges\tcoarse\ttiles compared\tnot empty\tlongest lag\n")
	for _, l := range w.layers {
		h, c := t.histories[l.Name], l.Cache.Counts()
		fmt.Fprintf(out, "%s\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t%s\n", l.Name, l.Ledger.Changes()-w.rows,
			h.Batches, h.Backfilled, h.Writes, c.Purges, c.Coarse, c.Compared, c.Drawn, t.lags[l.Name].Round(time.Second))
	}

	fmt.Fprint(out, "\nstate\tsecond quarter\tlast quarter\tpeak\n")
	for _, trend := range w.oracle.Trends() {
		fmt.Fprintf(out, "%s\t%d\t%d\t%d\n", trend.Name, trend.Early, trend.Late, trend.Peak)
	}

	_ = out.Flush() // a Builder does not fail
	return text.String() + "\n" + w.verdict()
}

// verdict has the first few findings of each kind.
func (w *world) verdict() string {
	t, findings := &w.tally, w.oracle.Findings()
	text := fmt.Sprintf("With seed %d, it wrote for %s", w.seed, t.ended.Sub(t.began).Round(time.Second))
	if !t.recovered.IsZero() {
		text += fmt.Sprintf(", and had caught up %s later", t.recovered.Sub(t.ended).Round(time.Second))
	}
	text += fmt.Sprintf(". The oracle has %d findings.\n", len(findings))
	shown := map[oracle.Kind]int{}
	for _, f := range findings {
		if shown[f.Kind]++; shown[f.Kind] <= 10 {
			text += f.String() + "\n"
		}
	}
	return text
}
