package oracle

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// auditRecord checks that the batches have gapless numbers in commit order and keys of
// their own, and that each write is in the transaction of a batch that owns up to it.
func auditRecord(last int64, batches []batch, writes []write, report reporter) {
	written := map[string]int{}
	for _, w := range writes {
		written[w.XID]++
	}
	keys := map[string]bool{}
	for _, b := range batches {
		if b.Number != last+1 {
			report(Record, "batch %d follows batch %d", b.Number, last)
		}
		if keys[b.Key] {
			report(Twice, "batch %d has the key %s of an earlier one", b.Number, b.Key)
		}
		if written[b.XID] != b.Written {
			report(Record, "batch %d wrote %d rows, and its record says %d", b.Number, written[b.XID], b.Written)
		}
		last, keys[b.Key] = b.Number, true
		delete(written, b.XID)
	}
	for xid, n := range written {
		report(Record, "transaction %s wrote %d rows, and recorded no batch", xid, n)
	}
}

// auditOrder checks that each write took its row to a later version, which somebody has committed.
func (l *Ledger) auditOrder(writes []write, report reporter) {
	l.mu.Lock()
	defer l.mu.Unlock()
	reached := map[int64]int64{}
	for _, w := range writes {
		rev := w.Rev
		switch had := reached[w.ID]; {
		case w.Gone: // it has the values of the row that it took away
			if rev = l.deleteAfter(w.ID, max(had, w.Rev)); rev == 0 {
				report(Backwards, "revision %d of %d was deleted, and the source has no delete after it", w.Rev, w.ID)
			}
		case !l.has(w.Row):
			report(Invented, "%+v was written", w.Row)
		case rev == had:
			report(Twice, "revision %d of %d was written again", rev, w.ID)
		case rev < had:
			report(Backwards, "revision %d of %d was written over revision %d", rev, w.ID, had)
		}
		reached[w.ID] = rev
	}
}

// auditIntake checks that no change was taken by two refreshes. The second would find
// its rows equal and write nothing, so only the counts can tell.
//
// Each key that a batch takes must be paid for by a change of its own: one that was offered
// before the batch, and not confirmed before the pipeline last caught up. Spending first
// those that expire first finds a way to pay, if there is any.
func (l *Ledger) auditIntake(batches []batch, caughtUp time.Time, echo int, report reporter) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var future, unspent []*version
	for _, versions := range l.versions {
		for range echo {
			future = append(future, versions...)
		}
	}
	slices.SortFunc(future, func(a, b *version) int { return a.offered.Compare(b.offered) })

	for _, b := range batches {
		if b.Kind != "refresh" {
			continue
		}
		for len(future) > 0 && future[0].offered.Before(b.At) {
			unspent, future = append(unspent, future[0]), future[1:]
		}
		if b.CaughtUp.After(caughtUp) {
			caughtUp = b.CaughtUp
		}
		unspent = slices.DeleteFunc(unspent, func(v *version) bool { return v.confirmedBefore(caughtUp) })
		if b.Taken > len(unspent) {
			report(Twice, "batch %d (%s) took %d keys, and only %d changes were left to take", b.Number, b.Key, b.Taken, len(unspent))
		}
		slices.SortFunc(unspent, func(a, b *version) int { return cmp.Compare(a.expiry(), b.expiry()) })
		unspent = unspent[min(b.Taken, len(unspent)):]
	}
}

func (v *version) expiry() int64 {
	if v.confirmed.IsZero() {
		return math.MaxInt64
	}
	return v.confirmed.UnixNano()
}
