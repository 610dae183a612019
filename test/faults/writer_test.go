package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

// writer is an application that changes the source at random.
type writer struct {
	*rand.Rand
	keys int
	// tombstones is set where a row may leave only by its flag, as under a watermark.
	tombstones bool
}

// startWriters changes the rows from 1 to keys, in one transaction for each turn, until stop is called.
func (f *fixture) startWriters(seed uint64, writers, keys int, turns <-chan struct{}) (stop func()) {
	stopped, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for i := range writers {
		w := writer{Rand: rand.New(rand.NewPCG(seed, uint64(i+1))), keys: keys, tombstones: f.watermark}
		running.Go(func() {
			for {
				select {
				case <-stopped.Done():
					return
				case <-turns:
				}
				if err := f.transact(w); err != nil {
					f.T.Errorf("a writer failed: %v", err)
					return
				}
				w.pause(400 * time.Millisecond)
			}
		})
	}
	stop = func() {
		cancel()
		running.Wait()
	}
	f.T.Cleanup(stop)
	return stop
}

func (f *fixture) transact(w writer) error {
	ctx := context.Background()
	tx, err := f.Pool.Begin(ctx)
	if err != nil {
		return err
	}
	defer tx.Rollback(ctx)

	// A long transaction may also be idle before its first write, when it has a timestamp and no ID yet.
	long := w.IntN(8) == 0
	for range 1 + w.IntN(8) {
		if long {
			w.pause(500 * time.Millisecond)
		}
		if err := w.write(ctx, tx); err != nil {
			return err
		}
	}
	if long {
		w.pause(1500 * time.Millisecond)
	}
	if w.IntN(6) == 0 {
		return tx.Rollback(ctx)
	}
	return tx.Commit(ctx)
}

// write makes one change, perhaps under a savepoint. It leaves alone the keys that
// another writer has, so that writers never deadlock and a key's versions commit in order.
func (w writer) write(ctx context.Context, tx pgx.Tx) error {
	id, other := 1+w.IntN(w.keys), 1+w.IntN(w.keys)
	sql := w.change(id, other)
	switch w.IntN(6) {
	case 0:
		sql = "SAVEPOINT s; " + sql + "; ROLLBACK TO s"
	case 1:
		sql = "SAVEPOINT s; " + sql + "; RELEASE s"
	}
	var free bool
	err := tx.QueryRow(ctx, "SELECT pg_try_advisory_xact_lock($1::bigint) AND pg_try_advisory_xact_lock($2::bigint)", id, other).Scan(&free)
	if err == nil && free {
		_, err = tx.Exec(ctx, sql)
	}
	return err
}

func (w writer) change(id, other int) string {
	put := func(id int) string {
		return fmt.Sprintf(`INSERT INTO t (id, name, geom) VALUES (%d, 'put', %s)
			ON CONFLICT (id) DO UPDATE SET geom = excluded.geom, deleted = false`, id, w.shape())
	}
	flag := fmt.Sprintf("UPDATE t SET deleted = true WHERE id = %d", id)
	remove := fmt.Sprintf("DELETE FROM t WHERE id = %d", id)
	rekey := fmt.Sprintf("UPDATE t SET id = %[2]d WHERE id = %[1]d AND NOT EXISTS (SELECT FROM t WHERE id = %[2]d)", id, other)
	replace := remove + "; " + put(id)
	if w.tombstones {
		remove, rekey = flag, flag+"; "+put(other)
	}
	rename := fmt.Sprintf("UPDATE t SET name = 'n%d' WHERE id = %d", w.IntN(1000), id)
	changes := []string{put(id), put(id), put(id), rename, rename, flag, remove, rekey, replace}
	return changes[w.IntN(len(changes))]
}

func (w writer) shape() string {
	spot := fmt.Sprintf("spot(%d)", w.IntN(10_000))
	switch w.IntN(12) {
	case 0:
		return "ST_Point(0, 95, 4326)"
	case 1: // enough vertices for the slow path
		return fmt.Sprintf("ST_Segmentize(ST_MakeLine(%[1]s, ST_Translate(%[1]s, 1, 0)), 0.05)", spot)
	}
	return spot
}

func (w writer) pause(most time.Duration) { time.Sleep(time.Duration(w.Int64N(int64(most)))) }
