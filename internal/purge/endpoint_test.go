package purge

import (
	"context"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/fault"
)

// private has the word "hidden" in every place that an error must not quote.
func private(url string) WebhookOptions {
	return WebhookOptions{
		URL:     strings.Replace(url, "://", "://hidden:hidden@", 1) + "/hidden?token=hidden",
		Secret:  "hidden",
		Headers: map[string]string{"X-Token": "hidden"},
	}
}

func requireFault(t *testing.T, err error, permanent bool, text string) {
	t.Helper()
	require.ErrorContains(t, err, text)
	assert.Equal(t, permanent, fault.IsPermanent(err), err)
	for ; err != nil; err = errors.Unwrap(err) {
		assert.NotContains(t, err.Error(), "hidden")
	}
}

func TestStatuses(t *testing.T) {
	for permanent, codes := range map[bool][]int{true: {301, 302, 307, 400, 401, 404, 413}, false: {408, 425, 429, 500, 503}} {
		for _, code := range codes {
			t.Run(strconv.Itoa(code), func(t *testing.T) {
				t.Parallel()
				rc := newReceiver(t, func(n int, w http.ResponseWriter, r *http.Request) {
					if n == 1 {
						w.Header().Set("Location", "/hidden/elsewhere")
						http.Error(w, r.RequestURI, code)
					}
				})
				err := NewWebhook(private(rc.URL)).Purge(t.Context(), baseline())
				got := rc.requests()
				if permanent {
					requireFault(t, err, true, strconv.Itoa(code))
					assert.Len(t, got, 1)
					return
				}
				require.NoError(t, err)
				require.Len(t, got, 2)
				assert.Equal(t, got[0].body, got[1].body)
				assert.Equal(t, got[0].header.Get("Idempotency-Key"), got[1].header.Get("Idempotency-Key"))
			})
		}
	}
}

func TestCacheThatStaysDown(t *testing.T) {
	hijack := func(w http.ResponseWriter, text string) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if assert.NoError(t, err) {
			_, _ = io.WriteString(conn, text)
			assert.NoError(t, conn.Close())
		}
	}
	for text, answer := range map[string]func(int, http.ResponseWriter, *http.Request){
		"answered 502 Bad Gateway": func(_ int, w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) },
		"closed the connection":    func(_ int, w http.ResponseWriter, _ *http.Request) { hijack(w, "") },
		"no valid HTTP response":   func(_ int, w http.ResponseWriter, r *http.Request) { hijack(w, r.RequestURI+"\r\n\r\n") },
	} {
		t.Run(text, func(t *testing.T) {
			t.Parallel()
			rc := newReceiver(t, answer)
			requireFault(t, NewWebhook(private(rc.URL)).Purge(t.Context(), baseline()), false, text)
			assert.LessOrEqual(t, len(rc.requests()), 1+maxRetries)
		})
	}
}

func TestCacheThatHasStopped(t *testing.T) {
	rc := newReceiver(t, nil)
	rc.Close()
	requireFault(t, NewWebhook(private(rc.URL)).Purge(t.Context(), baseline()), false, "refused")
}

func TestCacheThatHangs(t *testing.T) {
	t.Parallel()
	rc := newReceiver(t, func(_ int, _ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	hook := NewWebhook(private(rc.URL))

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	err := hook.Purge(ctx, baseline())
	requireFault(t, err, false, "deadline")
	require.ErrorIs(t, err, context.DeadlineExceeded)

	hook.(*webhook).endpoint.client.Timeout = 50 * time.Millisecond
	requireFault(t, hook.Purge(t.Context(), baseline()), false, "in time")
}

func TestShortRetryAfterIsWaitedFor(t *testing.T) {
	t.Parallel()
	rc := newReceiver(t, func(n int, w http.ResponseWriter, _ *http.Request) {
		if n == 1 {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	require.NoError(t, NewWebhook(private(rc.URL)).Purge(t.Context(), baseline()))
	got := rc.requests()
	require.Len(t, got, 2)
	assert.GreaterOrEqual(t, got[1].at.Sub(got[0].at), time.Second)
}

func TestLongRetryAfterIsReturned(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"120":                           2 * time.Minute,
		"Mon, 01 Jan 2001 00:10:00 GMT": 10 * time.Minute,
		"99999999999999999999999":       maxRetryAfter,
		"4":                             4 * time.Second, // short, but past the deadline
	} {
		t.Run(value, func(t *testing.T) {
			rc := newReceiver(t, func(_ int, w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Date", "Mon, 01 Jan 2001 00:00:00 GMT")
				w.Header().Set("Retry-After", value)
				w.WriteHeader(http.StatusServiceUnavailable)
			})
			ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second)
			defer cancel()
			err := NewWebhook(private(rc.URL)).Purge(ctx, baseline())
			requireFault(t, err, false, "503")
			var asked *RetryAfterError
			require.ErrorAs(t, err, &asked)
			assert.Equal(t, want, asked.Wait)
			assert.Len(t, rc.requests(), 1)
		})
	}
}

func TestRetryAfterThatAsksForNoWait(t *testing.T) {
	for _, value := range []string{"", "0", "-5", "soon", "Mon, 01 Jan 2001 00:10:00 GMT"} {
		_, ok := retryAfter(http.Header{"Retry-After": {value}})
		assert.False(t, ok, value)
	}
}

func TestSettingsThatCannotWork(t *testing.T) {
	rc := newReceiver(t, nil)
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()

	for _, tc := range []struct {
		opts WebhookOptions
		text string
	}{
		{WebhookOptions{}, "url is not valid"},
		{WebhookOptions{URL: rc.URL + "/hidden%zz"}, "url is not valid"},
		{private(strings.Replace(rc.URL, "http", "ftp", 1)), "url is not valid"},
		{private(strings.Replace(rc.URL, "http", "https", 1)), "does not speak HTTPS"},
		{private(untrusted.URL), "certificate"},
		{WebhookOptions{URL: rc.URL, Headers: map[string]string{"X-Token": "hidden\n"}}, "X-Token has an invalid value"},
		{WebhookOptions{URL: rc.URL, Headers: map[string]string{"X-Token: hidden": ""}}, "invalid name"},
	} {
		requireFault(t, NewWebhook(tc.opts).Purge(t.Context(), baseline()), true, tc.text)
	}
	assert.Empty(t, rc.requests())
}
