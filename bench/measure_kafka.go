package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/georefresh/georefresh/workflows"
)

const (
	bareCopy       = "a bare COPY"
	positionsTopic = "positions"
	// pointsPerSecond is the reach.
	pointsPerSecond = 50_000
)

func init() {
	register(measure{name: "kafka", order: 40, about: "points from a topic, appended", run: measureKafka})
}

// buses report their positions once a second, each on its own way through one city.
type buses struct {
	random  *rand.Rand
	at      [1000]struct{ lon, lat float64 }
	reports int
}

func newBuses() *buses {
	b := &buses{random: rand.New(rand.NewPCG(7, 7))}
	for i := range b.at {
		b.at[i].lon, b.at[i].lat = 13.1+0.6*b.random.Float64(), 52.35+0.3*b.random.Float64()
	}
	return b
}

// report returns the next positions as messages, and as the rows of a COPY.
func (b *buses) report(n int) (messages []*kgo.Record, rows []byte) {
	for range n {
		b.reports++
		bus, at := b.reports%len(b.at), &b.at[b.reports%len(b.at)]
		at.lon, at.lat = at.lon+0.0002*b.random.NormFloat64(), at.lat+0.0001*b.random.NormFloat64()
		values := []any{b.reports, bus, time.Unix(int64(1_750_000_000+b.reports/len(b.at)), 0).UTC().Format(time.RFC3339), 60 * b.random.Float64(), at.lon, at.lat}
		messages = append(messages, &kgo.Record{
			Topic: positionsTopic, Key: fmt.Append(nil, bus),
			Value: fmt.Appendf(nil, `{"id":%d,"vehicle":"bus %d","at":%q,"speed":%.1f,"lon":%.6f,"lat":%.6f}`, values...),
		})
		rows = fmt.Appendf(rows, "%d\tbus %d\t%s\t%.1f\t%.6f\t%.6f\tSRID=4326;POINT(%.6[5]f %.6[6]f)\n", values...)
	}
	return messages, rows
}

// startBroker runs franz-go's kfake in this process, and returns its address and a producer.
func (t *trial) startBroker() (string, *kgo.Client, error) {
	const partitions = 4
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(partitions, positionsTopic))
	if err != nil {
		return "", nil, err
	}
	t.atEnd(func(context.Context) error { cluster.Close(); return nil })
	producer, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...))
	if err == nil {
		t.atEnd(func(context.Context) error { producer.Close(); return nil })
	}
	return strings.Join(cluster.ListenAddrs(), ","), producer, err
}

func measureKafka(ctx context.Context, t *trial) error {
	const columns = "id, vehicle, at, speed, lon, lat, geom"
	db, err := t.newDatabase(ctx, "events")
	if err != nil {
		return err
	}
	broker, producer, err := t.startBroker()
	if err != nil {
		return err
	}
	in, err := t.install(db, fmt.Sprintf(
		"pipelines: {trail: {source: {kafka: {brokers: [%q], topic: %s}}, target: {table: live.trail, strategy: append}}}", broker, positionsTopic))
	if err != nil {
		return err
	}
	if _, err := in.startWorker(ctx); err != nil {
		return err
	}
	fleet, points := newBuses(), t.rows/4
	var rows []byte
	produce := func(ctx context.Context, n int) error {
		var messages []*kgo.Record
		messages, rows = fleet.report(n)
		return producer.ProduceSync(ctx, messages...).FirstErr()
	}

	// The baseline takes another way than the batches after it, so it is left out.
	if err := produce(ctx, len(fleet.at)); err != nil {
		return err
	}
	var done workflows.Result
	if _, err := in.refresh(ctx, "trail"); err != nil {
		return err
	}
	if err := db.exec(ctx, "CREATE TABLE copied (LIKE live.trail INCLUDING ALL); INSERT INTO copied SELECT * FROM live.trail"); err != nil {
		return err
	}
	// The second to run in a round compares the two tables.
	var runs int
	same := func(ctx context.Context) error {
		if runs++; runs%2 == 1 {
			return nil
		}
		return db.requireSame(ctx, "SELECT "+columns+" FROM copied", "SELECT "+columns+" FROM live.trail")
	}
	found, err := t.race(ctx, race{
		title: number(points) + " points from Kafka, appended",
		next:  func(ctx context.Context, _ int) error { return produce(ctx, points) },
		contenders: allSlow(contender{
			name:  ours,
			run:   func(ctx context.Context) (err error) { done, err = in.refresh(ctx, "trail"); return err },
			check: func(ctx context.Context) error { return errors.Join(requireProcessed(done, int64(points)), same(ctx)) },
		}, contender{
			name:  bareCopy,
			run:   func(ctx context.Context) error { return db.copyFrom(ctx, "copied ("+columns+")", rows) },
			check: same,
		}),
	})
	if err != nil {
		return err
	}
	rate := func(name string) float64 { return float64(points) / found.median(name) }
	found.notef("That is %s points a second, and %s for the COPY.", figure(rate(ours)), figure(rate(bareCopy)))
	found.reach("at least "+number(pointsPerSecond)+" a second", figure(rate(ours))+" a second", rate(ours) >= pointsPerSecond)
	return nil
}

func (db *database) copyFrom(ctx context.Context, into string, rows []byte) error {
	conn, err := db.Acquire(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	_, err = conn.Conn().PgConn().CopyFrom(ctx, bytes.NewReader(rows), "COPY "+into+" FROM STDIN")
	return err
}
