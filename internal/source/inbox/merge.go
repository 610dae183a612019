package inbox

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/record"
	"github.com/georefresh/georefresh/sqlc"
)

const (
	// A delivery goes to the database in chunks of at most this size. Sending one takes about ten times as much memory.
	chunkRows  = 10_000
	chunkBytes = 2 << 20
	// The server ends a transaction that falls silent, as one would while a large file is looked through.
	keepAliveEvery = 5 * time.Second
)

// merger brings the inbox's rows up to one delivery. Only what differs is sent and written.
type merger struct {
	*typist
	pipeline int32
	snapshot bool
	// Rows above began are this delivery's. seq is the last number that it has given out.
	began, seq int64
	// settled is where a snapshot's deletes end. Under append, the rows above it are yet to be applied.
	settled int64
	// parts is set where the snapshot is only of some parts of the layer.
	parts *parts
	// met has the numbers of the earlier rows that a snapshot has too.
	met seqSet
	// census is empty but for a snapshot of the whole layer.
	census census
	// watchColumns looks for whole rows that would erase a value by lacking its column, which is then dropped.
	watchColumns bool
	dropped      map[int]bool

	mu sync.Mutex // guards tx
	tx pgx.Tx

	chunk []*entry
	bytes int
}

func newMerger(tx pgx.Tx, pipeline int32, t *typist, seq int64, d Delivery) *merger {
	return &merger{typist: t, tx: tx, pipeline: pipeline, snapshot: d.Snapshot, began: seq, seq: seq, settled: seq, met: seqSet{}, dropped: map[int]bool{}}
}

func (m *merger) run(ctx context.Context, d Delivery) error {
	if len(d.corrects) > 0 {
		return m.correct(ctx, d.corrects)
	}
	if m.snapshot && m.parts == nil {
		defer m.census.release()
		if err := m.census.take(ctx, sqlc.New(m.tx), m.pipeline, m.began); err != nil {
			return err
		}
	}
	stop := m.keepAlive(ctx)
	err := d.Records(func(r record.Record) error { return m.add(ctx, r) })
	stop()
	if err == nil {
		err = m.flush(ctx)
	}
	if err != nil || !m.snapshot {
		return err
	}
	if m.parts != nil {
		return m.deleteUnmetInParts(ctx)
	}
	return m.deleteUnmet(ctx)
}

func (m *merger) add(ctx context.Context, r record.Record) error {
	if r.Delete && m.settings.Target.Appends() { // even one without the whole key, such as a tombstone
		return nil
	}
	e := m.enter(r)
	m.identify(e)
	m.date(e)
	if seq := m.census.unchanged(e); seq != 0 {
		m.met.add(seq)
		return nil
	}
	m.chunk, m.bytes = append(m.chunk, e), m.bytes+e.size()
	if len(m.chunk) < chunkRows && m.bytes < chunkBytes {
		return nil
	}
	return m.flush(ctx)
}

func (m *merger) keepAlive(ctx context.Context) (stop func()) {
	done := make(chan struct{})
	var pinging sync.WaitGroup
	pinging.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(keepAliveEvery):
				m.mu.Lock()
				_, _ = m.tx.Exec(ctx, "SELECT") // the next statement meets any fault too
				m.mu.Unlock()
			}
		}
	})
	return func() {
		close(done)
		pinging.Wait()
	}
}

func (m *merger) flush(ctx context.Context) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	chunk := m.chunk
	m.chunk, m.bytes = nil, 0
	parts, err := m.divide(ctx, chunk)
	for ; err == nil && len(parts) > 0; parts = parts[1:] {
		err = m.merge(ctx, parts[0])
	}
	return err
}

func (m *merger) merge(ctx context.Context, chunk []*entry) error {
	slots, err := m.stored(ctx, chunk)
	if err != nil {
		return err
	}
	touched := make([]*slot, 0, len(chunk))
	for _, e := range chunk {
		if m.snapshot && !e.keyless && m.repeats(slots[e.key]) {
			e.problem = "an earlier row of the file has its key, " + e.key[1:len(e.key)-1]
			m.orphan(e)
		}
		s := slots[e.key]
		if s == nil {
			s = &slot{InboxHeadsRow: sqlc.InboxHeadsRow{Key: e.key, Gone: true}, isNew: true}
			slots[e.key] = s
		}
		if !s.touched {
			s.touched, touched = true, append(touched, s)
		}
		m.fold(s, e)
	}
	if err := m.keepCorrections(ctx, touched); err != nil {
		return err
	}
	return m.store(ctx, touched)
}

// repeats reports whether the snapshot has had a key before, and notes that it has now.
func (m *merger) repeats(s *slot) bool {
	if s == nil {
		return false
	}
	if s.touched || s.Seq > m.began || m.met.has(s.Seq) {
		return true
	}
	if !s.Gone {
		m.met.add(s.Seq)
	}
	return false
}

func (e *entry) size() int {
	size := len(e.geometry) + len(e.raw) + 8*len(e.values)
	for _, value := range e.values {
		if value != nil {
			size += len(*value)
		}
	}
	return size
}
