package faults

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// These tests are of the invariant that an older read never overwrites a newer one.

const (
	spoil   = "UPDATE t SET geom = ST_Point(0, 95, 4326) WHERE id = 2"
	enlarge = "UPDATE t SET geom = ST_Segmentize('SRID=4326;LINESTRING(1 1, 2 1)'::geometry, 0.05) WHERE id = 2"
	putBack = "INSERT INTO t (id, name, geom) VALUES (2, 'back', spot(2)) ON CONFLICT (id) DO UPDATE SET deleted = false, geom = spot(2)"
)

// A twist is what happens to the row 2 before the older read, and between the two reads.
type twist struct{ before, between func(*byHand) }

func running(sql string) func(*byHand) { return func(h *byHand) { h.Exec(sql) } }
func renaming(h *byHand)               { h.rename(2, 2) }
func removing(h *byHand)               { h.remove(2) }

var twists = map[string]twist{
	"update":                 {renaming, renaming},
	"delete":                 {renaming, removing},
	"dead letter":            {renaming, running(spoil)},
	"mended dead letter":     {running(spoil), running(putBack)},
	"slow path":              {renaming, running(enlarge)},
	"delete of the inserted": {func(h *byHand) { h.remove(2); h.refresh(); h.Exec(putBack) }, removing},
	"insert of the deleted":  {removing, running(putBack)},
}

// withEachTwist runs a test for each twist in turn, with both captures and both kinds of delete.
func withEachTwist(t *testing.T, test func(*byHand, twist)) {
	t.Parallel()
	for mode, s := range map[string]settings{"trigger,hard": {hard: true}, "watermark,soft": {watermark: true}} {
		t.Run(mode, func(t *testing.T) {
			h := setupByHand(t, s, 3)
			for name, twist := range twists {
				t.Log(name)
				test(h, twist)
				h.requireSettled()
				h.Exec(putBack)
				h.refresh()
			}
		})
	}
}

// readBackfill plans a backfill, and stages all of it.
func (h *byHand) readBackfill() (keys []string) {
	h.T.Helper()
	for _, change := range h.ranges(h.plan()) {
		keys = append(keys, h.read(change))
	}
	require.NotEmpty(h.T, keys)
	return keys
}

func (h *byHand) applyAll(keys []string) {
	h.T.Helper()
	for _, key := range keys {
		h.apply(key)
	}
}

func TestBackfillDoesNotOverwriteALaterRefresh(t *testing.T) {
	withEachTwist(t, func(h *byHand, twist twist) {
		twist.before(h)
		older := h.readBackfill()
		twist.between(h)
		h.refresh() // with its Prune, which must not forget what it has read
		written := h.Int("SELECT count(*) FROM witness")
		h.applyAll(older)
		require.Equal(h.T, written, h.Int("SELECT count(*) FROM witness"))
	})
}

func TestBackfillDoesNotOverwriteALaterRefreshThatChangedNothing(t *testing.T) {
	inBothModes(t, func(t *testing.T, s settings) {
		h := setupByHand(t, s, 3)
		h.rename(2, 2)
		older := h.readBackfill()
		h.Exec("UPDATE t SET (name, version) = (SELECT name, version FROM live.t WHERE id = 2) WHERE id = 2")
		h.refresh()
		h.applyAll(older)
		require.EqualValues(t, 3, h.Int("SELECT count(*) FROM witness"), "only the baseline has written")
		h.requireSettled()
	})
}

func TestLaterRefreshWinsWhenItIsAppliedLast(t *testing.T) {
	withEachTwist(t, func(h *byHand, twist twist) {
		twist.before(h)
		older := h.readBackfill()
		twist.between(h)
		newer := h.read(h.detect())
		h.applyAll(older)
		h.apply(newer)
		h.drainQueue()
	})
}

func TestRefreshDoesNotOverwriteALaterBackfill(t *testing.T) {
	inAllModes(t, func(t *testing.T, s settings) {
		h := setupByHand(t, s, 3)
		h.rename(1, 2)
		older := h.read(h.detect())
		h.rename(2, 2)
		h.remove(1)
		h.backfill(h.plan())

		checkpoint := h.Int("SELECT checkpoint_version FROM georefresh.pipeline")
		require.Zero(t, h.apply(older).Batch)
		require.Equal(t, checkpoint+1, h.Int("SELECT checkpoint_version FROM georefresh.pipeline"), "the change is dealt with all the same")
		h.requireSettled()
	})
}

func TestOvertakenStageStillWritesItsOtherRows(t *testing.T) {
	h := setupByHand(t, settings{}, 3)
	h.rename(3, 3)
	h.Exec("DELETE FROM " + h.Text("SELECT oid::regclass FROM pg_class WHERE relname ~ '^audit_t_[0-9a-f]+$'")) // so only a backfill finds it
	h.rename(2, 2)
	older := h.readBackfill()
	h.rename(2, 2)
	h.refresh()

	applied := h.apply(older[0])
	require.Equal(t, []int64{1, 1}, []int64{applied.Updated, applied.Unchanged})
	h.requireSettled()
}

// A row that has left the source, and has both a target row and a dead letter, could be planned twice.
func TestChangesOfOneBackfillDoNotOverwriteEachOther(t *testing.T) {
	h := setupByHand(t, settings{}, 3)
	h.Exec(spoil)
	h.refresh()
	h.remove(2)

	plan := h.plan()
	changes := h.ranges(plan)
	older := h.read(changes[0])
	h.Exec(putBack)
	for _, change := range changes[1:] {
		h.apply(h.read(change))
	}
	h.apply(older)
	h.requireNeverOlder()
	h.backfill(plan)
	h.requireSettled()
}
