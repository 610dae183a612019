package purge

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/tile"
)

type received struct {
	message
	header http.Header
	host   string
	body   []byte
	at     time.Time
}

// receiver records requests, and lets answer respond to the nth, counted from 1.
type receiver struct {
	*httptest.Server
	mu  sync.Mutex
	got []received
}

func newReceiver(t *testing.T, answer func(n int, w http.ResponseWriter, r *http.Request)) *receiver {
	rc := &receiver{}
	rc.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		assert.Equal(t, http.MethodPost, r.Method)
		got := received{header: r.Header, host: r.Host, body: body, at: time.Now()}
		assert.NoError(t, json.Unmarshal(body, &got.message))
		rc.mu.Lock()
		rc.got = append(rc.got, got)
		n := len(rc.got)
		rc.mu.Unlock()
		if answer != nil {
			answer(n, w, r)
		}
	}))
	t.Cleanup(rc.Close)
	return rc
}

func (rc *receiver) requests() []received {
	rc.mu.Lock()
	defer rc.mu.Unlock()
	return slices.Clone(rc.got)
}

func TestWebhookFormat(t *testing.T) {
	const common = `"pipeline":"parcels","batch":7,"batch_key":"refresh-parcels/12","part":1,"parts":1,`
	for name, tc := range map[string]struct {
		req  Request
		want string
	}{
		"tiles":          {pointAt(10, 50), `"bbox":[10,50,10,50],"whole_zooms":[],"tiles":["1/1/0","2/2/1","3/4/2"]`},
		"over max_tiles": {world(2), `"bbox":[-180,-90,180,90],"whole_zooms":[1,2],"tiles":["0/0/0"]`},
		"a baseline":     {baseline(), `"bbox":[-180,-90,180,90],"whole_zooms":[1,2,3],"tiles":[]`},
	} {
		t.Run(name, func(t *testing.T) {
			rc := newReceiver(t, nil)
			hook := NewWebhook(WebhookOptions{URL: rc.URL, MaxTiles: 1})
			require.NoError(t, hook.Purge(t.Context(), nothing()))
			require.NoError(t, hook.Purge(t.Context(), tc.req))
			require.Len(t, rc.requests(), 1)
			got := rc.requests()[0]
			assert.JSONEq(t, "{"+common+tc.want+"}", string(got.body))
			assert.Equal(t, "application/json", got.header.Get("Content-Type"))
			assert.Empty(t, got.header.Get("Georefresh-Signature"))
		})
	}
}

func TestWebhookHeadersAndSignature(t *testing.T) {
	rc := newReceiver(t, nil)
	hook := NewWebhook(WebhookOptions{URL: rc.URL, Secret: "s3cret", Headers: map[string]string{
		"authorization": "Bearer é", "Host": "tiles.example", "Idempotency-Key": "fixed",
	}})
	require.NoError(t, hook.Purge(t.Context(), pointAt(10, 50)))
	got := rc.requests()[0]
	assert.Equal(t, "Bearer é", got.header.Get("Authorization"))
	assert.Equal(t, "tiles.example", got.host)
	assert.NotEqual(t, "fixed", got.header.Get("Idempotency-Key"))

	stamp, signature, _ := strings.Cut(strings.TrimPrefix(got.header.Get("Georefresh-Signature"), "t="), ",v1=")
	mac := hmac.New(sha256.New, []byte("s3cret"))
	mac.Write([]byte(stamp + "." + string(got.body)))
	assert.Equal(t, hex.EncodeToString(mac.Sum(nil)), signature)
	seconds, err := strconv.ParseInt(stamp, 10, 64)
	require.NoError(t, err)
	assert.WithinDuration(t, got.at, time.Unix(seconds, 0), time.Minute)
}

func TestWebhookSplitsIntoParts(t *testing.T) {
	rc := newReceiver(t, nil)
	req := world(8)
	require.NoError(t, NewWebhook(WebhookOptions{URL: rc.URL, MaxTiles: 20_000}).Purge(t.Context(), req))

	var want, tiles []string
	var whole []int
	for z := range 8 {
		for t := range req.Tiles.Tiles(z) {
			want = append(want, t.String())
		}
	}
	keys := map[string]bool{}
	require.Len(t, rc.requests(), 6)
	for i, got := range rc.requests() {
		assert.EqualValues(t, i+1, got.Part)
		assert.EqualValues(t, 6, got.Parts)
		tiles, whole = append(tiles, got.Tiles...), append(whole, got.WholeZooms...)
		keys[got.header.Get("Idempotency-Key")] = true
	}
	assert.Equal(t, want, tiles)
	assert.Equal(t, []int{8}, whole)
	assert.Len(t, keys, 6)
}

func TestLongestPartIsUnder100kB(t *testing.T) {
	last := tile.Tile{Z: 24, X: 1<<24 - 1, Y: 1<<24 - 1}
	body, err := json.Marshal(message{BatchKey: strings.Repeat("k", 1000), Tiles: slices.Repeat([]string{last.String()}, tilesPerPart)})
	require.NoError(t, err)
	assert.Less(t, len(body), 100_000)
}

func TestIdempotencyKeyIsSharedOnlyByRepeats(t *testing.T) {
	rc := newReceiver(t, nil)
	otherKey := pointAt(10, 50)
	otherKey.BatchKey = "refresh-parcels/99"
	var keys []string
	for i, req := range []Request{pointAt(10, 50), pointAt(10, 50), pointAt(-10, 50), otherKey} {
		require.NoError(t, NewWebhook(WebhookOptions{URL: rc.URL}).Purge(t.Context(), req))
		keys = append(keys, rc.requests()[i].header.Get("Idempotency-Key"))
	}
	assert.Equal(t, keys[0], keys[1])
	assert.NotContains(t, keys[2:], keys[0])
}

func TestWebhookResumesWhereItStopped(t *testing.T) {
	other := world(7)
	other.Batch++
	for name, tc := range map[string]struct {
		next Request
		want []int64
	}{
		"the same purge": {world(7), []int64{1, 2, 3, 3, 4, 5, 6}},
		"another purge":  {other, []int64{1, 2, 3, 1, 2, 3, 4, 5, 6}},
	} {
		t.Run(name, func(t *testing.T) {
			rc := newReceiver(t, func(n int, w http.ResponseWriter, _ *http.Request) {
				if n == 3 {
					w.Header().Set("Retry-After", "60")
					w.WriteHeader(http.StatusTooManyRequests)
				}
			})
			hook := NewWebhook(WebhookOptions{URL: rc.URL})
			require.Error(t, hook.Purge(t.Context(), world(7)))
			require.NoError(t, hook.Purge(t.Context(), tc.next))
			var parts []int64
			for _, got := range rc.requests() {
				parts = append(parts, got.Part)
			}
			assert.Equal(t, tc.want, parts)

			require.NoError(t, hook.Purge(t.Context(), tc.next))
			assert.Len(t, rc.requests(), len(parts)+6, "a finished purge is repeated whole")
		})
	}
}
