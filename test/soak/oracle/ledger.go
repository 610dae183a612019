package oracle

import (
	"slices"
	"sync"
	"time"
)

// Row is one version of a feature.
type Row struct {
	// Rev rises with each change to an ID.
	ID, Rev int64
	Name    string
	// Shape is GeoJSON, spelt as PostGIS does.
	Shape string
	// Gone marks a delete, and Bad a row that must become a dead letter.
	Gone, Bad bool
}

// Ledger is what a source's writers have committed. Its zero value is empty.
type Ledger struct {
	mu       sync.Mutex
	versions map[int64][]*version // by ID, the oldest first
	checked  time.Time
}

// version was committed between its two times, by the clock that the servers share.
type version struct {
	Row
	offered, confirmed time.Time
}

func (v *version) confirmedBefore(t time.Time) bool {
	return !v.confirmed.IsZero() && v.confirmed.Before(t)
}

// Offer notes rows that are about to be committed. The writer calls the result once
// it knows whether they were, and until then writes none of those IDs again.
func (l *Ledger) Offer(rows []Row) (settle func(committed bool)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.versions == nil {
		l.versions = map[int64][]*version{}
	}
	for _, row := range rows {
		l.versions[row.ID] = append(l.versions[row.ID], &version{Row: row, offered: time.Now()})
	}
	return func(committed bool) {
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, row := range rows {
			versions := l.versions[row.ID]
			if last := len(versions) - 1; committed {
				versions[last].confirmed = time.Now()
			} else {
				l.versions[row.ID] = versions[:last]
			}
		}
	}
}

// Checked returns the time before which every change has been looked for in the target.
func (l *Ledger) Checked() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.checked
}

// Changes counts the versions.
func (l *Ledger) Changes() (n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, versions := range l.versions {
		n += len(versions)
	}
	return n
}

// has reports whether the row is one that may be in the target. The caller holds the lock.
func (l *Ledger) has(row Row) bool {
	return slices.ContainsFunc(l.versions[row.ID], func(v *version) bool { return v.Row == row })
}

// deleteAfter returns the revision of an ID's first delete beyond rev, or 0. The caller holds the lock.
func (l *Ledger) deleteAfter(id, rev int64) int64 {
	for _, v := range l.versions[id] {
		if v.Gone && v.Rev > rev {
			return v.Rev
		}
	}
	return 0
}
