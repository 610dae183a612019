package purge

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/georefresh/georefresh/internal/fault"
)

const (
	connectTimeout = 2 * time.Second
	requestTimeout = 10 * time.Second
)

var (
	headerName  = regexp.MustCompile("^[-0-9A-Za-z!#$%&'*+.^_`|~]+$")
	headerValue = regexp.MustCompile(`^[^\x00-\x08\x0a-\x1f\x7f]*$`)
)

// endpoint is a cache's HTTP address. Any part of the URL but its host may be a
// credential, and so may any header, so its errors quote neither. Nor do they
// quote a response, which may echo the request.
type endpoint struct {
	url     string
	host    string
	header  http.Header
	client  *http.Client
	invalid error // why no request can be made, if so
}

func newEndpoint(rawURL string, headers map[string]string) *endpoint {
	u, err := url.Parse(rawURL)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return &endpoint{invalid: errInvalidURL()}
	}
	header := http.Header{"User-Agent": {"georefresh"}}
	for name, value := range headers {
		if !headerName.MatchString(name) {
			// Not quoted, as it may be a whole "Name: value" line.
			return &endpoint{invalid: fault.Permanentf("use only letters, digits and hyphens in the names under headers",
				"cache at %s: a header has an invalid name", u.Host)}
		}
		if !headerValue.MatchString(value) {
			return &endpoint{invalid: fault.Permanentf("remove line breaks and control characters from it",
				"cache at %s: header %s has an invalid value", u.Host, name)}
		}
		header.Set(name, value)
	}
	return &endpoint{url: rawURL, host: u.Host, header: header, client: &http.Client{
		Timeout: requestTimeout,
		Transport: &http.Transport{
			Proxy:             http.ProxyFromEnvironment,
			DialContext:       (&net.Dialer{Timeout: connectTimeout}).DialContext,
			ForceAttemptHTTP2: true,
			IdleConnTimeout:   30 * time.Second,
		},
		// Following one could turn the POST into a GET that succeeds and purges
		// nothing, or hand the headers to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func errInvalidURL() error {
	return fault.Permanentf("set url to an address that starts with http:// or https://", "a cache's url is not valid")
}

// post returns nil once the cache has answered with a 2xx status.
func (e *endpoint) post(ctx context.Context, header http.Header, body []byte) error {
	if e.invalid != nil {
		return e.invalid
	}
	req, err := retryablehttp.NewRequestWithContext(ctx, http.MethodPost, e.url, body)
	if err != nil {
		return errInvalidURL()
	}
	maps.Copy(req.Header, e.header)
	maps.Copy(req.Header, header)
	if host := req.Header.Get("Host"); host != "" {
		req.Host = host
	}

	policy := retryPolicy{host: e.host, start: time.Now()}
	// It has no logger, because the library's messages hold the URL.
	client := retryablehttp.Client{
		HTTPClient:   e.client,
		RetryMax:     maxRetries,
		CheckRetry:   policy.check,
		Backoff:      policy.backoff,
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}
	// The library's error holds the URL too. The policy has seen every attempt,
	// and keeps one that is safe to show.
	resp, _ := client.Do(req)
	if resp != nil {
		// Reading to the end lets the next request use the connection.
		_, _ = io.CopyN(io.Discard, resp.Body, 64<<10)
		_ = resp.Body.Close()
	}
	if policy.outcome != nil && ctx.Err() != nil {
		return fmt.Errorf("cache at %s: %w", e.host, ctx.Err())
	}
	return policy.outcome
}
