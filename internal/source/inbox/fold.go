package inbox

import (
	"cmp"
	"math/big"
	"slices"
	"strconv"

	"github.com/georefresh/georefresh/internal/record"
	"github.com/georefresh/georefresh/sqlc"
)

// slot is one key while a chunk is merged: as it is stored at first, and then as each entry leaves it.
type slot struct {
	sqlc.InboxHeadsRow
	// entry has its values. It is nil for a stored row that no entry has needed them of.
	entry  *entry
	values string
	// correction is the last entry that was set aside.
	correction *entry
	// changed is set where the row must be written, and redated where only its version must.
	touched, changed, redated bool
	// isNew is set where no row was found for the key.
	isNew bool
}

// size is what the row counts for in a batch's bytes.
func (s *slot) size() int32 {
	if s.Gone {
		return 0
	}
	return int32(len(s.values) + len(s.entry.geometry)/2 + len(s.entry.raw))
}

// date gives an entry its version, where the source has them.
func (m *merger) date(e *entry) {
	name := m.settings.Source.Version
	if name == "" || m.snapshot || e.keyless {
		e.version = ""
		return
	}
	if value := e.value(m.find(name)); value != nil {
		e.version = record.Rank(record.Field{Text: *value})
	}
	if e.version == "" && !e.gone {
		e.refuse("it has no number or time for source.version, %q", name)
	}
}

// fold applies an entry to its key's slot.
func (m *merger) fold(s *slot, e *entry) {
	if m.keepsFirst(s, e) {
		m.setAside(s, e)
		return
	}
	if isStale(s, e) {
		return
	}
	version := cmp.Or(e.version, s.Version)
	// A delete without a version may be a part of the replay, and then the row has to come back.
	replayed := s.Replayed && e.version == ""
	s.redated = s.redated || version != s.Version || replayed != s.Replayed
	s.Version, s.Replayed = version, replayed

	if !e.gone {
		m.complete(s, e)
	}
	values, digest := e.row()
	// The target may have a row that the inbox has never heard of, so its delete counts too.
	if e.gone != s.Gone || digest != s.Digest || e.keyless || s.Seq == 0 {
		s.changed, s.Gone, s.Digest, s.Sound = true, e.gone, digest, e.problem == ""
	} else if s.changed {
		return
	}
	s.entry, s.values = e, values
}

// isStale reports whether an entry is older than what its key has had, and notes that in the slot.
func isStale(s *slot, e *entry) bool {
	if e.version == "" || s.Version == "" {
		return false
	}
	order := compare(e.version, s.Version)
	if order < 0 && !s.Gone && !s.Replayed {
		s.Replayed, s.redated = true, true
	}
	// An event with the version of a delete came before it.
	return order < 0 || order == 0 && s.Gone && !s.Replayed
}

func compare(a, b string) int {
	x, errA := strconv.ParseInt(a, 10, 64)
	y, errB := strconv.ParseInt(b, 10, 64)
	if errA == nil && errB == nil {
		return cmp.Compare(x, y)
	}
	first, _ := new(big.Rat).SetString(a)
	second, _ := new(big.Rat).SetString(b)
	return first.Cmp(second)
}

// needsStored reports whether an entry cannot be judged without its key's present values.
func (m *merger) needsStored(e *entry) bool {
	return len(e.kept) > 0 || e.keepsGeometry || m.watchColumns && len(e.lacking) > 0
}

// complete fills in what an entry leaves out as unchanged.
func (m *merger) complete(s *slot, e *entry) {
	if !m.needsStored(e) {
		return
	}
	known := !s.Gone && s.entry != nil
	if (len(e.kept) > 0 || e.keepsGeometry) && (!known || !m.canLend(s.entry, e)) {
		e.refuse("it leaves out a large value as unchanged, and no earlier event with its key had that value")
	}
	if !known {
		return
	}
	for _, at := range e.kept {
		e.set(at, s.entry.value(at))
	}
	if e.keepsGeometry {
		e.geometry = s.entry.geometry
	}
	for _, at := range e.lacking {
		if m.watchColumns && s.entry.value(at) != nil {
			m.dropped[at] = true
		}
	}
}

// canLend reports whether an earlier entry has all that e leaves out. In a dead letter, that may be the part which is missing or bad.
func (m *merger) canLend(earlier, e *entry) bool {
	if earlier.problem == "" {
		return true
	}
	return (!e.keepsGeometry || earlier.geometry != "") && !slices.ContainsFunc(e.kept, func(at int) bool {
		value := earlier.value(at)
		if value == nil {
			return true
		}
		_, fits := m.Columns[at].refit(*value)
		return !fits
	})
}
