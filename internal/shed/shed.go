// Package shed decides which position reports a lagging pipeline does without. It is pure.
//
// Time is cut into slots. A track keeps one report in each, and also its last
// one before a slot that has none, since that is where it ended.
package shed

import (
	"cmp"
	"maps"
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
	slots := map[Slot]bool{}
	for _, r := range reports {
		slot := e.Slot(r)
		if slots[slot] = true; withNext {
			slots[e.next(slot)] = true
		}
	}
	return slices.Collect(maps.Keys(slots))
}

// Spare returns the reports that need not be written: all but the first of each slot that is still empty.
func (e Every) Spare(reports []Report, landed Landed) (spare []Report) {
	for slot, group := range e.bySlot(reports) {
		if _, filled := landed[slot]; !filled {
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
	for slot, group := range e.bySlot(spare) {
		last := len(group) - 1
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
func (e Every) bySlot(reports []Report) map[Slot][]Report {
	groups := map[Slot][]Report{}
	for _, r := range reports {
		slot := e.Slot(r)
		groups[slot] = append(groups[slot], r)
	}
	for _, group := range groups {
		slices.SortFunc(group, func(a, b Report) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Key, b.Key)) })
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
