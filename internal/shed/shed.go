// Package shed decides which position reports a lagging pipeline does without. It is pure.
//
// Time is cut into slots. A track keeps one report in each, and also its last
// one before a slot that has none, since that is where it ended.
package shed

import (
	"cmp"
	"slices"
	"time"
)

// Report is a new row of a track.
type Report struct {
	// N is the row's number in its stage.
	N          int32
	Key, Track string
	At         time.Time
}

// Slot is one interval of one track.
type Slot struct {
	Track string
	// Start is in microseconds since 1970.
	Start int64
}

// Landed has the time of the target's latest report in each slot where it has any.
type Landed map[Slot]time.Time

// Every is the length of the slots, which are counted from 1970.
type Every time.Duration

// Slot returns the slot that a report is in.
func (e Every) Slot(r Report) Slot {
	at, length := r.At.UnixMicro(), time.Duration(e).Microseconds()
	return Slot{r.Track, at - (at%length+length)%length}
}

func (e Every) next(s Slot) Slot { return Slot{s.Track, s.Start + time.Duration(e).Microseconds()} }

// Slots returns those that bear on some reports: their own, and if asked the ones after.
func (e Every) Slots(reports []Report, withNext bool) []Slot {
	var slots []Slot
	for _, r := range reports {
		if slots = append(slots, e.Slot(r)); withNext {
			slots = append(slots, e.next(e.Slot(r)))
		}
	}
	slices.SortFunc(slots, func(a, b Slot) int { return cmp.Or(cmp.Compare(a.Track, b.Track), cmp.Compare(a.Start, b.Start)) })
	return slices.Compact(slots)
}

// Spare returns the reports that need not be written: all but the first of each slot that is still empty.
func (e Every) Spare(reports []Report, landed Landed) (spare []Report) {
	for _, group := range e.bySlot(reports) {
		if _, filled := landed[e.Slot(group[0])]; !filled {
			group = group[1:]
		}
		spare = append(spare, group...)
	}
	return spare
}

// Fates says what becomes of spare reports.
type Fates struct {
	Shed []Report
	// Ends are the last of their tracks so far. Each waits, to be shed if its track goes on, and else written.
	Ends []Report
	// Needed are in a slot that has stayed empty, as when the target refuses the report that was chosen.
	Needed []Report
}

// Settle decides on spare reports and earlier ends, once the rest of the batch has landed.
func (e Every) Settle(spare []Report, landed Landed) (f Fates) {
	for _, group := range e.bySlot(spare) {
		last := len(group) - 1
		slot := e.Slot(group[last])
		latest, filled := landed[slot]
		switch _, goesOn := landed[e.next(slot)]; {
		case !filled:
			f.Needed = append(f.Needed, group...)
		case goesOn || !latest.Before(group[last].At):
			f.Shed = append(f.Shed, group...)
		default:
			f.Shed, f.Ends = append(f.Shed, group[:last]...), append(f.Ends, group[last])
		}
	}
	return f
}

// bySlot returns each slot's reports in order of time.
func (e Every) bySlot(reports []Report) (groups [][]Report) {
	sorted := slices.SortedFunc(slices.Values(reports), func(a, b Report) int {
		return cmp.Or(cmp.Compare(a.Track, b.Track), a.At.Compare(b.At), cmp.Compare(a.Key, b.Key))
	})
	for from, i := 0, 1; i <= len(sorted); i++ {
		if i == len(sorted) || e.Slot(sorted[i]) != e.Slot(sorted[from]) {
			groups, from = append(groups, sorted[from:i]), i
		}
	}
	return groups
}

// Span returns the times of the earliest and the latest of some reports, of which there must be one.
func Span(reports []Report) (earliest, latest time.Time) {
	byTime := func(a, b Report) int { return a.At.Compare(b.At) }
	return slices.MinFunc(reports, byTime).At, slices.MaxFunc(reports, byTime).At
}

// Keys returns the reports' keys.
func Keys(reports []Report) []string {
	keys := make([]string, len(reports))
	for i, r := range reports {
		keys[i] = r.Key
	}
	return keys
}
