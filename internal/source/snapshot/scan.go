package snapshot

import (
	"context"
	"fmt"
	"math/bits"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/sqlc"
)

const (
	// A range has up to about this many keys. With fewer, a scan that finds nothing
	// sends more sums; with more, each scattered change brings more keys along.
	keysInRange = 32
	// mostRangeBits bounds a scan's memory, and the sums that it sends.
	mostRangeBits = 18
)

// ranges cuts the places into equal parts.
type ranges struct {
	shift int32 // takes a place to its range's number
	// applied has each range's sum of digests, and keys how many they are.
	applied, keys []int64
}

// scan passes on each key whose row is not as it was last applied, a part at a time. It reads
// the source once if there is none, and otherwise twice in one snapshot. It writes nothing.
func (c *Capture) scan(ctx context.Context, each func(keys []string) error) error {
	r, err := c.appliedRanges(ctx)
	if err != nil {
		return err
	}
	return c.Snapshot(ctx, func(tx pgx.Tx) error {
		differing, err := c.differing(ctx, tx, r)
		if err != nil || len(differing) == 0 {
			return err
		}
		return c.compare(ctx, tx, r, differing, each)
	})
}

func (c *Capture) appliedRanges(ctx context.Context) (ranges, error) {
	q := sqlc.New(c.state)
	state, err := q.PipelineByID(ctx, c.pipeline)
	if err != nil {
		return ranges{}, err
	}
	width := min(bits.Len64(uint64(max(state.StoredRows, 0))/keysInRange), mostRangeBits)
	r := ranges{shift: int32(placeBits - width), applied: make([]int64, 1<<width), keys: make([]int64, 1<<width)}
	sums, err := q.DigestRanges(ctx, r.shift, c.pipeline)
	for _, sum := range sums {
		r.applied[sum.Number], r.keys[sum.Number] = sum.Digest, sum.Keys
	}
	return r, err
}

// differing returns, in order, the ranges whose sums in the source are not the applied ones.
func (c *Capture) differing(ctx context.Context, tx pgx.Tx, r ranges) (numbers []int32, err error) {
	found := make([]int64, len(r.applied))
	var number int32
	var sum int64
	rows, _ := tx.Query(ctx, fmt.Sprintf("SELECT %s, %s FROM %s t GROUP BY 1", c.rangeSQL(r.shift), c.sumSQL(), c.Rows()))
	_, err = pgx.ForEachRow(rows, []any{&number, &sum}, func() error {
		found[number] = sum
		return nil
	})
	for number, sum := range found {
		if sum != r.applied[number] {
			numbers = append(numbers, int32(number))
		}
	}
	return numbers, c.Explain(err)
}
