package snapshot

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/sqlc"
)

// comparison walks through the differing ranges in order, a window of them at a time.
// It holds about a batch of applied digests, and at most a batch of changed keys.
type comparison struct {
	*Capture
	ranges
	each func(keys []string) error

	ahead []int32 // the ranges after the window
	// unmet has the applied digests of the window's keys that the source has not shown yet.
	unmet   map[string]int64
	changed []string
}

// compare holds the keys of some ranges against their applied digests, in one read of the source.
func (c *Capture) compare(ctx context.Context, tx pgx.Tx, r ranges, differing []int32, each func([]string) error) error {
	wanted := make([]byte, (len(r.applied)+7)/8)
	for _, number := range differing {
		wanted[number/8] |= 1 << (number % 8)
	}
	rows, _ := tx.Query(ctx, fmt.Sprintf(`
		SELECT %[1]s, (%[2]s) COLLATE "C", %[3]s FROM %[4]s t WHERE get_bit($1::bytea, %[1]s) = 1 GROUP BY 1, 2 ORDER BY 1`,
		c.rangeSQL(r.shift), c.Key().Text("t"), c.sumSQL(), c.Rows()), wanted)
	defer rows.Close()

	walk := &comparison{Capture: c, ranges: r, each: each, ahead: differing, unmet: map[string]int64{}}
	for rows.Next() {
		var number int32
		var key string
		var digest int64
		if err := rows.Scan(&number, &key, &digest); err != nil {
			return err
		}
		if err := walk.meet(ctx, number, key, digest); err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil { // or else the keys that did not come would look deleted
		return c.Explain(err)
	}
	return walk.finish(ctx)
}

// meet takes the source's next key.
func (w *comparison) meet(ctx context.Context, number int32, key string, digest int64) error {
	for len(w.ahead) > 0 && w.ahead[0] <= number {
		if err := w.advance(ctx); err != nil {
			return err
		}
	}
	applied := w.unmet[key]
	if delete(w.unmet, key); applied == digest {
		return nil
	}
	return w.report(key)
}

// advance ends the window, whose unmet keys have left the source, and loads the next if there is one.
func (w *comparison) advance(ctx context.Context) error {
	for key := range w.unmet {
		if err := w.report(key); err != nil {
			return err
		}
	}
	clear(w.unmet)
	n := 0
	for keys := int64(0); n < len(w.ahead) && keys < int64(w.Pipeline.Batch.Rows); n++ {
		keys += w.keys[w.ahead[n]]
	}
	if n == 0 {
		return nil
	}
	digests, err := sqlc.New(w.state).DigestsIn(ctx, w.ahead[:n], w.pipeline, w.shift)
	for _, d := range digests {
		w.unmet[d.Key] = d.Digest
	}
	w.ahead = w.ahead[n:]
	return err
}

func (w *comparison) report(key string) error {
	if w.changed = append(w.changed, key); len(w.changed) < w.Pipeline.Batch.Rows {
		return nil
	}
	defer func() { w.changed = nil }()
	return w.each(w.changed)
}

func (w *comparison) finish(ctx context.Context) error {
	for len(w.ahead) > 0 || len(w.unmet) > 0 {
		if err := w.advance(ctx); err != nil {
			return err
		}
	}
	if len(w.changed) == 0 {
		return nil
	}
	return w.each(w.changed)
}
