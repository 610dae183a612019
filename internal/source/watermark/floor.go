package watermark

import (
	"slices"
	"time"
)

const (
	// maxMarks bounds the checkpoint while a transaction stays open for long.
	maxMarks = 8
	// clockSlack covers the instant between a transaction taking its timestamp
	// and showing up in pg_locks, and columns that round to whole seconds.
	clockSlack = time.Second
)

// bound is a value of the column, and whether rows equal to it are left out.
type bound struct {
	Value     int64 `json:"value"`
	Exclusive bool  `json:"exclusive,omitempty"`
}

// above is the SQL for the rows that a bound lets through. No bound lets all.
func (b *bound) above(w column) string {
	switch {
	case b == nil:
		return w.sql() + " IS NOT NULL"
	case b.Exclusive:
		return w.sql() + " > " + w.literal(b.Value)
	}
	return w.sql() + " >= " + w.literal(b.Value)
}

func higher(a, b *bound) *bound {
	if a == nil || b != nil && (b.Value > a.Value || b.Value == a.Value && b.Exclusive) {
		return b
	}
	return a
}

// floor is the bound below which no row can still appear, and its way up.
type floor struct {
	Bound *bound `json:"bound,omitempty"`
	// Sample is a value that the column had reached at a time. A lookback later,
	// every writer that holds a lower one is in a transaction or done.
	Sample *sample `json:"sample,omitempty"`
	Marks  []mark  `json:"marks,omitempty"`
}

type sample struct {
	Bound bound     `json:"bound"`
	At    time.Time `json:"at"`
}

// mark is a bound that the floor rises to once these transactions have ended.
type mark struct {
	Bound bound        `json:"bound"`
	Open  transactions `json:"open"`
}

// transactions are those open in the source at one time.
type transactions struct {
	Running  []string `json:"running,omitempty"`
	Prepared []string `json:"prepared,omitempty"`
}

// observation is what the source looked like at the start of a pass.
type observation struct {
	at     time.Time
	newest *bound
	open   transactions // listed after newest was read
}

// rise returns the floor that holds once a pass that starts now is through.
func (f floor) rise(w column, seen observation) floor {
	f.Marks = slices.Clone(f.Marks)
	if seen.newest != nil {
		lookback := w.lookback
		var next *bound
		if !w.IsInteger() {
			lookback = max(lookback, clockSlack)
			next = &bound{Value: seen.newest.Value - lookback.Microseconds()}
		}
		fresh := &sample{Bound: *seen.newest, At: seen.at}
		if f.Sample == nil || lookback == 0 {
			f.Sample = fresh
		}
		if seen.at.Sub(f.Sample.At) >= lookback {
			next, f.Sample = higher(next, &f.Sample.Bound), fresh
		}
		if next != nil {
			// Dropping a mark only delays the floor.
			f.Marks = append(f.Marks[:min(len(f.Marks), maxMarks-1)], mark{Bound: *next, Open: seen.open})
		}
	}
	f.settle(seen.open)
	return f
}

// settle raises the floor to each mark whose transactions have all ended.
func (f *floor) settle(open transactions) {
	var waiting []mark
	for _, m := range f.Marks {
		left := transactions{Running: both(m.Open.Running, open.Running), Prepared: both(m.Open.Prepared, open.Prepared)}
		if len(left.Running) < len(m.Open.Running) { // it may have been prepared, under a name that we cannot tie to it
			left.Prepared = open.Prepared
		}
		if m.Open = left; len(left.Running)+len(left.Prepared) > 0 {
			waiting = append(waiting, m)
		} else {
			f.Bound = higher(f.Bound, &m.Bound)
		}
	}
	f.Marks = waiting
}

func both(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(s string) bool { return !slices.Contains(b, s) })
}
