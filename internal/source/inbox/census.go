package inbox

import (
	"context"
	"maps"
	"math"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/semaphore"

	"github.com/georefresh/georefresh/sqlc"
)

// censusRows bounds the digests that all of a process's snapshots hold, to some 50 MB.
const censusRows = 1_700_000

var censusRoom = semaphore.NewWeighted(censusRows)

// census is the rows that an inbox has before a snapshot. One pass over them tells which the
// snapshot lacks, and saves a look-up for each that it repeats. Any row without a digest here is looked up.
type census struct {
	live  seqSet
	last  int64
	byKey map[uint32]counted // by a hash of the key
	room  int64
}

// counted is laid out so that it takes 16 bytes with its key.
type counted struct {
	digest [2]uint32
	age    uint32 // how far its number is below the last
}

func halves(digest int64) [2]uint32 { return [2]uint32{uint32(digest >> 32), uint32(digest)} }

// take counts the rows up to a number. The census must be released, even if that fails.
func (c *census) take(ctx context.Context, q *sqlc.Queries, pipeline int32, last int64) error {
	c.live, c.last, c.byKey = seqSet{}, last, map[uint32]counted{}
	for ask := (sqlc.InboxDigestsParams{PipelineID: pipeline, Until: last, Most: chunkRows}); ask.After < last; {
		rows, err := q.InboxDigests(ctx, ask)
		if err != nil || len(rows) == 0 {
			return err
		}
		fits := censusRoom.TryAcquire(int64(len(rows)))
		if fits {
			c.room += int64(len(rows))
		}
		for _, row := range rows {
			if ask.After = row.Seq; row.Gone {
				continue
			}
			if c.live.add(row.Seq); fits && last-row.Seq <= math.MaxUint32 {
				c.byKey[uint32(xxh3.HashString(row.Key))] = counted{halves(row.Digest), uint32(last - row.Seq)}
			}
		}
	}
	return nil
}

func (c *census) release() { censusRoom.Release(c.room) }

// unchanged returns the number of the row that an entry equals, or 0 if it must be looked up. It
// answers once for a key, since a second entry with it is a dead letter however the first has fared.
func (c *census) unchanged(e *entry) (seq int64) {
	hash := uint32(xxh3.HashString(e.key))
	row, has := c.byKey[hash]
	if !has {
		return 0
	}
	delete(c.byKey, hash)
	if e.gone || e.keyless || len(e.kept) > 0 || e.keepsGeometry {
		return 0
	}
	if _, digest := e.row(); halves(digest) != row.digest {
		return 0
	}
	return c.last - int64(row.age)
}

// seqSet is a set of rows' numbers, a bit for each.
type seqSet map[int64]uint64

func (s seqSet) add(seq int64)      { s[seq/64] |= 1 << (seq % 64) }
func (s seqSet) has(seq int64) bool { return s[seq/64]&(1<<(seq%64)) != 0 }

// deleteUnmet deletes the rows that a snapshot lacks.
func (m *merger) deleteUnmet(ctx context.Context) error {
	var seqs []int64
	for _, word := range slices.Sorted(maps.Keys(m.census.live)) {
		for unmet := m.census.live[word] &^ m.met[word]; unmet != 0; unmet &= unmet - 1 {
			if seq := 64*word + int64(bits.TrailingZeros64(unmet)); seq <= m.settled {
				seqs = append(seqs, seq)
			}
		}
		if len(seqs) >= chunkRows {
			if err := m.deleteAt(ctx, seqs); err != nil {
				return err
			}
			seqs = seqs[:0]
		}
	}
	return m.deleteAt(ctx, seqs)
}

func (m *merger) deleteAt(ctx context.Context, seqs []int64) error {
	if len(seqs) == 0 {
		return nil
	}
	keys, err := sqlc.New(m.tx).InboxKeysAt(ctx, seqs, m.pipeline)
	if err != nil {
		return err
	}
	slots, gone := make([]*slot, len(keys)), &entry{gone: true}
	for n, key := range keys {
		slots[n] = &slot{InboxHeadsRow: sqlc.InboxHeadsRow{Key: key, Gone: true}, entry: gone, changed: true}
	}
	return m.store(ctx, slots)
}
