package config

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// The ways in which a change is applied.
const (
	StrategyMerge   = "merge"
	StrategyAppend  = "append"
	StrategyReplace = "replace_partition"
)

// Appends reports whether rows are only ever added.
func (t Target) Appends() bool { return t.Strategy == StrategyAppend }

// Replaces reports whether each file replaces the parts of the layer that occur in it.
func (t Target) Replaces() bool { return t.Strategy == StrategyReplace }

// Expires reports whether rows leave the layer by their age.
func (t Target) Expires() bool { return t.ExpireAfter > 0 }

// KeepsHistory reports whether there is a history table.
func (t Target) KeepsHistory() bool { return t.History.Name != "" }

// FileLimit is the most rows that one file may change where it [Target.Replaces].
func (t Target) FileLimit() int { return cmp.Or(t.ReplaceLimit, 1_000_000) }

// StoresLike reports whether two targets hold a row in the same form, however it gets there.
func (t Target) StoresLike(other Target) bool {
	return t.Table == other.Table && t.SRID == other.SRID && t.Deletes == other.Deletes &&
		t.ActiveColumn == other.ActiveColumn && t.BatchColumn == other.BatchColumn
}

// UndoBatch bounds a batch that undoes others or brings them back, which should not split what they have replaced.
func (p *Pipeline) UndoBatch() Batch {
	if p.Target.Replaces() {
		return Batch{Rows: p.Target.FileLimit(), Bytes: math.MaxInt64}
	}
	return p.Batch
}

// deriveStrategy comes before the source's own defaults.
func (p *Pipeline) deriveStrategy() {
	t := &p.Target
	if t.Strategy == StrategyMerge { // so that naming the default is no edit
		t.Strategy = ""
	}
	if t.Strategy != "" && p.Source.Files != "" { // a snapshot would pass over all files but the last
		p.Source.Contents = cmp.Or(p.Source.Contents, ContentsChanges)
	}
	if t.Appends() && p.Source.Kafka.Topic != "" {
		p.Source.Kafka.OnTruncate = cmp.Or(p.Source.Kafka.OnTruncate, TruncateIgnore)
	}
	if t.Replaces() { // the slow path has batches of its own
		p.Transform.Slow.Vertices = 1e9
	}
}

func (r *reader) strategy(at string, p *Pipeline) {
	t, target := p.Target, at+".target"
	r.oneOf(target+".strategy", cmp.Or(t.Strategy, StrategyMerge), StrategyMerge, StrategyAppend, StrategyReplace)
	if t.Replaces() {
		r.replacing(at, p)
	} else {
		r.absent(target, "goes only with `strategy: replace_partition`", "replace_by", "replace_limit")
	}
	if t.ExpireAfter != 0 {
		within(r, target+".expire_after", t.ExpireAfter, time.Second, 5200*week)
		if t.TimeColumn == "" {
			r.reportf(target+".expire_after", "needs `time_column`, which says how old a row is")
		}
	}
	if t.History.Schema == "" && slices.Contains([]string{"true", "false", "yes", "no", "on", "off"}, t.History.Name) {
		r.reportf(target+".history", "names a table, such as %s_history, and is no switch", t.Table)
	}
	if !t.KeepsHistory() {
		r.absent(target, "needs `history`", "history_retention")
	} else if t.HistoryRetention != 0 {
		within(r, target+".history_retention", t.HistoryRetention, time.Second, 5200*week)
	}
}

func (r *reader) replacing(at string, p *Pipeline) {
	switch {
	case p.Source.Capture != CaptureFiles:
		r.reportf(at+".target.strategy", "replace_partition needs `source.files`, since no other source says where a delivery ends")
	case p.Source.Contents == ContentsSnapshot:
		r.reportf(at+".source.contents", "a snapshot is the whole layer; leave this out, since replace_partition takes each file once")
	}
	if p.Backpressure.Mode == Shed {
		r.reportf(at+".backpressure.mode", "shed does not go with replace_partition, which makes each part equal to its file")
	}
	r.required(at+".target.replace_by", p.Target.ReplaceBy)
	within(r, at+".target.replace_limit", p.Target.FileLimit(), 1, 5_000_000)
	r.absent(at+".source", "does not go with replace_partition, under which the last file to arrive counts", "version")
	r.absent(at+".transform", "does not go with replace_partition, since the slow path would split a file's transaction", "snap", "slow")
}

// histories sees that each history table is one of its own.
func (r *reader) histories(c *Config, writers map[Table]string) {
	for _, name := range c.Names() {
		if t := c.Pipelines[name].Target; t.KeepsHistory() {
			if other, taken := writers[t.History]; taken {
				r.reportf("pipelines."+name+".target.history", "the pipeline %s writes %s too; name a table of its own", other, t.History)
			}
			writers[t.History] = name
		}
	}
}
