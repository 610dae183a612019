package purge

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"sync/atomic"
	"time"
)

const (
	defaultWebhookMaxTiles = 100_000
	// tilesPerPart keeps a body under 100 kB, a common limit of web frameworks.
	tilesPerPart = 4000
)

// WebhookOptions configures NewWebhook.
type WebhookOptions struct {
	URL string
	// Secret signs each request, unless it is empty.
	Secret  string
	Headers map[string]string
	// MaxTiles is the most tiles listed for a zoom. Past it the zoom is purged
	// whole. Zero means 100,000.
	MaxTiles int64
}

// NewWebhook returns a cache that POSTs each purge as JSON, in one or more parts.
// Keep it between purges: it holds connections, and resumes a purge that failed
// at the part where it stopped.
func NewWebhook(opts WebhookOptions) Cache {
	return &webhook{
		endpoint: newEndpoint(opts.URL, opts.Headers),
		secret:   opts.Secret,
		maxTiles: cmp.Or(opts.MaxTiles, defaultWebhookMaxTiles),
	}
}

type webhook struct {
	endpoint *endpoint
	secret   string
	maxTiles int64
	// Without this, a receiver whose rate limit allows fewer requests than a
	// purge has parts would get the first parts for ever.
	unfinished atomic.Pointer[progress]
}

type progress struct {
	id   string
	next int64 // the first part that the receiver has not accepted
}

// message is the body of one request.
type message struct {
	Pipeline   string     `json:"pipeline"`
	Batch      int64      `json:"batch"`
	BatchKey   string     `json:"batch_key"`
	BBox       [4]float64 `json:"bbox"`
	Part       int64      `json:"part"`
	Parts      int64      `json:"parts"`
	WholeZooms []int      `json:"whole_zooms"`
	Tiles      []string   `json:"tiles"`
}

func (w *webhook) Purge(ctx context.Context, req Request) error {
	if req.Tiles.Empty() {
		return nil
	}
	id, err := req.id()
	if err != nil {
		return err
	}
	resume := w.unfinished.Swap(nil)
	for m := range messages(req, w.maxTiles) {
		if resume != nil && resume.id == id && m.Part < resume.next {
			continue
		}
		if err := w.send(ctx, id, m); err != nil {
			w.unfinished.Store(&progress{id: id, next: m.Part})
			return err
		}
	}
	return nil
}

// messages yields the parts of a purge, each valid until the next.
func messages(req Request, maxTiles int64) iter.Seq[*message] {
	return func(yield func(*message) bool) {
		zs := splitZooms(req.Tiles, maxTiles)
		m := &message{
			Pipeline: req.Pipeline, Batch: req.Batch, BatchKey: req.BatchKey, BBox: req.Tiles.Bounds(),
			Part: 1, Parts: max(1, (zs.tiles+tilesPerPart-1)/tilesPerPart),
			// Not nil, so that the receiver always gets arrays.
			WholeZooms: append([]int{}, zs.whole...),
			Tiles:      make([]string, 0, min(zs.tiles, tilesPerPart)),
		}
		for _, z := range zs.listed {
			for t := range req.Tiles.Tiles(z) {
				if len(m.Tiles) == tilesPerPart {
					if !yield(m) {
						return
					}
					m.Part, m.WholeZooms, m.Tiles = m.Part+1, m.WholeZooms[:0], m.Tiles[:0]
				}
				m.Tiles = append(m.Tiles, t.String())
			}
		}
		yield(m)
	}
}

func (w *webhook) send(ctx context.Context, id string, m *message) error {
	body, err := json.Marshal(m)
	if err != nil {
		return fmt.Errorf("encode the purge of batch %d: %w", m.Batch, err)
	}
	// The key covers the body, since a change to max_tiles cuts the parts anew.
	key := sha256.Sum256(append([]byte(id), body...))
	header := http.Header{
		"Content-Type":    {"application/json"},
		"Idempotency-Key": {fmt.Sprintf("%x", key[:16])},
	}
	if w.secret != "" {
		header.Set("Georefresh-Signature", Sign(w.secret, time.Now(), body))
	}
	return w.endpoint.do(ctx, call{method: http.MethodPost, header: header, body: body})
}

// Sign returns the header Georefresh-Signature. It covers the time too, so that a receiver can refuse an old recording.
func Sign(secret string, now time.Time, body []byte) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(fmt.Appendf(nil, "%d.", now.Unix()))
	mac.Write(body)
	return fmt.Sprintf("t=%d,v1=%x", now.Unix(), mac.Sum(nil))
}
