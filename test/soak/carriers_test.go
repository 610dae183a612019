//go:build linux

package soak

import (
	"bytes"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/georefresh/georefresh/internal/source/kafka/kafkatest"
)

const pushToken = "soak-push-token"

// carried returns a writer for a source that has no transactions. send must be safe to repeat.
func (w *world) carried(send func(a *author, edits []edit) error) writer {
	return writer{write: func(a *author, edits []edit, _ manner) {
		a.commit(edits, func() bool { return persist(w.ctx, func() error { return send(a, edits) }) == nil })
	}}
}

func feature(e edit) []byte {
	if e.Gone {
		return fmt.Appendf(nil, `{"type":"Feature","id":%d,"properties":{"_deleted":true},"geometry":null}`+"\n", e.ID)
	}
	return fmt.Appendf(nil, `{"type":"Feature","id":%d,"properties":{"rev":%d,"name":%q},"geometry":%s}`+"\n", e.ID, e.Rev, e.Name, e.Shape)
}

func features(edits []edit) (lines []byte) {
	for _, e := range edits {
		lines = append(lines, feature(e)...)
	}
	return lines
}

// putWhole makes a file appear at once.
func putWhole(path string, content []byte) error {
	if err := os.WriteFile(path+".part", content, 0o644); err != nil {
		return err
	}
	return os.Rename(path+".part", path)
}

func (w *world) inSnapshotFile() writer {
	layer := map[int64]edit{}
	return w.carried(func(_ *author, edits []edit) error {
		for _, e := range edits {
			if layer[e.ID] = e; e.Gone {
				delete(layer, e.ID)
			}
		}
		return putWhole(filepath.Join(w.dir, "layer.geojsonl"), features(slices.Collect(maps.Values(layer))))
	})
}

// inChangeFiles also clears away the files that have been applied.
func (w *world) inChangeFiles() writer {
	dir := filepath.Join(w.dir, "changes")
	require.NoError(w.t, os.Mkdir(dir, 0o755))
	written := map[string]time.Time{}
	return w.carried(func(a *author, edits []edit) error {
		maps.DeleteFunc(written, func(path string, at time.Time) bool { return at.Before(a.ledger.Checked()) && os.Remove(path) == nil })
		path := filepath.Join(dir, fmt.Sprintf("%08d.geojsonl", edits[0].Rev))
		err := putWhole(path, features(edits))
		written[path] = time.Now()
		return err
	})
}

func (w *world) inKafka() (source string, _ writer) {
	cluster := kafkatest.New(w.t, 3, kfake.ListenFn(func(_, _ string) (_ net.Listener, err error) {
		w.broker, err = listen()
		return w.broker, err
	}))
	producer := cluster.Client()
	return "kafka: {" + cluster.YAML() + "}", w.carried(func(_ *author, edits []edit) error {
		var messages []*kgo.Record
		for _, e := range edits {
			m := kafkatest.Message(int32(e.ID%3), fmt.Sprintf(`{"id":%d}`, e.ID), "")
			if !e.Gone {
				m.Value = feature(e)
			}
			messages = append(messages, m)
		}
		// The producer repeats a message by itself, and only once. A second call would be a second change.
		if err := producer.ProduceSync(w.ctx, messages...).FirstErr(); err != nil {
			w.fail(fmt.Errorf("producing: %w", err))
		}
		return nil
	})
}

func (w *world) inPushes() writer {
	return w.carried(func(_ *author, edits []edit) error {
		url := w.served.url.Load()
		if url == nil {
			return os.ErrNotExist
		}
		request, err := http.NewRequestWithContext(w.ctx, http.MethodPost, *url+"/ingest/push", bytes.NewReader(features(edits)))
		if err != nil {
			return err
		}
		request.Header.Set("Authorization", "Bearer "+pushToken)
		request.Header.Set("Idempotency-Key", fmt.Sprint(edits[0].Rev))
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode == http.StatusAccepted {
			return nil
		}
		if err = fmt.Errorf("a push was answered with %s", response.Status); response.StatusCode != http.StatusServiceUnavailable {
			w.fail(err)
		}
		return err
	})
}
