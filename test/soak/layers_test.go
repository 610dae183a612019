//go:build linux

package soak

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"time"

	"github.com/georefresh/georefresh/test/soak/oracle"
)

const (
	// batchRows is small, so that a backlog after a fault takes several batches.
	batchRows = 20
	lookback  = time.Second
	retention = 45 * time.Second
)

// layer is a pipeline with its source.
type layer struct {
	*oracle.Layer
	source string
	writer
	author *author
	random *rand.Rand
}

// writer commits an author's edits to one source.
type writer struct {
	write func(*author, []edit, manner)
	// overlaps is set if a transaction may begin before the last has ended.
	overlaps bool
}

func (w *world) addLayers() {
	w.createTables()
	table := func(name, settings string) string {
		return fmt.Sprintf(`database: "${SOURCE_URL}", table: by_%s, %s`, name, settings)
	}
	const polled = ", settle: 0s, poll: 250ms"
	topic, producer := w.inKafka()

	w.add(&oracle.Layer{Name: "trigger", SoftDeletes: true}, table("trigger", "capture: trigger"), w.inTables(plainTable("by_trigger")))
	w.add(&oracle.Layer{Name: "watermark", SoftDeletes: true},
		table("watermark", fmt.Sprintf("capture: watermark, updated_at: updated_at, lookback: %s, where: NOT gone", lookback)), w.inTables(flaggedTable))
	w.add(&oracle.Layer{Name: "logical"}, table("logical", "capture: logical"), w.inTables(plainTable("by_logical")))
	w.add(&oracle.Layer{Name: "snapshot"}, table("snapshot", "capture: snapshot, scan_every: 2s"), w.inTables(plainTable("by_snapshot")))
	w.add(&oracle.Layer{Name: "view", SoftDeletes: true, Echo: 2},
		table("view", "key: [id], watch: [{table: places}, {table: labels, match: {id: label_id}}]"), w.inTables(joinedTables))
	w.add(&oracle.Layer{Name: "file"}, "files: layer.geojsonl, key: [id]"+polled, w.inSnapshotFile())
	w.add(&oracle.Layer{Name: "changes", SoftDeletes: true}, "files: changes/*.geojsonl, contents: changes"+polled, w.inChangeFiles())
	w.add(&oracle.Layer{Name: "kafka"}, topic, producer)
	w.add(&oracle.Layer{Name: "push", SoftDeletes: true}, `push: {token: "${PUSH_TOKEN}"}`, w.inPushes())
}

func (w *world) add(watched *oracle.Layer, source string, writer writer) {
	if w.only != "" && w.only != watched.Name {
		return
	}
	w.oracle.Layers = append(w.oracle.Layers, watched)
	w.layers = append(w.layers, &layer{watched, source, writer, newAuthor(&watched.Ledger, w.rows, w.newRandom()), w.newRandom()})
}

// keepWriting returns once ctx and all its transactions have ended.
func (l *layer) keepWriting(ctx context.Context, every time.Duration) {
	var open sync.WaitGroup
	defer open.Wait()
	for ; ctx.Err() == nil; sleep(ctx, between(l.random, 0, 2*every)) {
		switch edits, m := l.author.draft(), randomManner(l.random); {
		case len(edits) == 0:
		case l.overlaps:
			open.Go(func() { l.write(l.author, edits, m) })
		default:
			l.write(l.author, edits, m)
		}
	}
}

func (w *world) configFile() string { return filepath.Join(w.dir, "georefresh.yml") }

// configure has every other pipeline follow its source, and the rest run on a schedule. Each call swaps them.
func (w *world) configure() error {
	w.configured++
	text := []byte("database: ${TARGET_URL}\npipelines:\n")
	for i, l := range w.layers {
		deletes := "hard"
		if l.SoftDeletes {
			deletes = "soft"
		}
		text = fmt.Appendf(text, `  %s:
    source: {%s}
    transform: {extent: [0, 40, 20, 55]}
    target: {table: live.%[1]s, deletes: %[3]s}
    batch: {rows: %d}
    retention: %s
    schedule: %s
    follow: %t
    tiles:
      minzoom: %d
      maxzoom: %d
      properties: [name]
      purge: [{type: webhook, url: "%s/%[1]s"}]
`, l.Name, l.source, deletes, batchRows, retention, w.schedule, (i+w.configured)%2 == 0, oracle.MinZoom, oracle.MaxZoom, w.cache.URL)
	}
	return putWhole(w.configFile(), text)
}
