package kafka

import (
	"cmp"
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"
)

const (
	// readAhead is shared among the partitions, each of which may hold one batch more than its share.
	readAhead = 16 << 20
	maxFetch  = 2 << 20
	// parallelFetches are under way at once.
	parallelFetches = 8
)

// lane is what has been fetched of one partition, and not yet passed on.
type lane struct {
	partition
	cursor *cursor
	queue  []*kgo.Record
	// fetched is the offset after the queue, and size what the next fetch asks for.
	fetched    int64
	size, room int
}

// read passes on the messages up to each partition's end, and moves the position past each one that is taken.
//
// Partitions are merged by their messages' times. Kafka promises no order among them,
// but a key moves to another when partitions are added, and its older messages should not win.
func (t *topic) read(ctx context.Context, at *position, each func(*kgo.Record) error) error {
	lanes, err := t.open(ctx, at, readAhead)
	if err != nil {
		return err
	}
	for len(lanes) > 0 {
		l := lanes[0]
		message := l.queue[0]
		if !message.Attrs.IsControl() {
			if err := each(message); err != nil {
				return err
			}
		}
		l.cursor.pass(message)
		l.queue[0], l.queue = nil, l.queue[1:]
		if err := t.fill(ctx, l); err != nil {
			return err
		}
		if len(l.queue) == 0 {
			lanes = lanes[1:]
			continue
		}
		place, _ := slices.BinarySearchFunc(lanes[1:], l, byTime)
		copy(lanes, lanes[1:place+1])
		lanes[place] = l
	}
	return nil
}

// open returns the lanes that have a message, the oldest first.
func (t *topic) open(ctx context.Context, at *position, room int) ([]*lane, error) {
	var lanes []*lane
	for i, p := range t.partitions {
		if c := &at.Partitions[i]; c.Next < p.end {
			lanes = append(lanes, &lane{partition: p, cursor: c, fetched: c.Next})
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelFetches)
	for _, l := range lanes {
		l.room = max(1, room/len(lanes))
		l.size = min(l.room, maxFetch)
		group.Go(func() error { return t.fill(ctx, l) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	lanes = slices.DeleteFunc(lanes, func(l *lane) bool { return len(l.queue) == 0 })
	slices.SortFunc(lanes, byTime)
	return lanes, nil
}

func byTime(a, b *lane) int {
	return cmp.Or(a.queue[0].Timestamp.Compare(b.queue[0].Timestamp), cmp.Compare(a.number, b.number))
}

// fill fetches until the lane has a message, or has none left below its end.
func (t *topic) fill(ctx context.Context, l *lane) error {
	for len(l.queue) == 0 {
		if passed := min(l.fetched, l.end); passed > l.cursor.Next { // what was there is aborted or compacted
			l.cursor.Next, l.cursor.Epoch = passed, nil
		}
		if l.fetched >= l.end {
			return nil
		}
		got, err := t.fetch(ctx, l.partition, l.fetched, l.size, l.room)
		if err != nil {
			return err
		}
		if got.next == l.fetched {
			// Compaction has emptied the log's end. The cursor stays, since a broker
			// that is slow to reach its remote storage gives the same answer.
			return nil
		}
		l.queue = slices.DeleteFunc(got.messages, func(m *kgo.Record) bool { return m.Offset >= l.end })
		l.fetched, l.size = got.next, cmp.Or(got.packed, min(2*l.size, l.room, maxFetch))
	}
	return nil
}
