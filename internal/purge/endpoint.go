package purge

import (
	"cmp"
	"context"
	"encoding/json"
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
	// connections is the most requests that one server gets at a time.
	connections = 8
	maxAnswer   = 1 << 20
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
	// remedies take the place of the usual ones for these statuses.
	remedies map[int]string
}

// call is one request to an endpoint.
type call struct {
	method string
	path   string // is added to the endpoint's URL
	host   string // for the Host header, unless the endpoint's headers have one
	header http.Header
	body   []byte
	// judge sorts a response, by default by its status alone.
	judge func(*http.Response) error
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
			Proxy:               proxyFor,
			DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
			ForceAttemptHTTP2:   true,
			IdleConnTimeout:     30 * time.Second,
			MaxIdleConnsPerHost: connections,
		},
		// Following one could turn the POST into a GET that succeeds and purges
		// nothing, or hand the headers to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// proxyFor bypasses a forward proxy that would go by the Host header, and so miss the replica.
func proxyFor(req *http.Request) (*url.URL, error) {
	if req.URL.Scheme == "http" && req.Host != req.URL.Host {
		return nil, nil
	}
	return http.ProxyFromEnvironment(req)
}

func errInvalidURL() error {
	return fault.Permanentf("set url to an address that starts with http:// or https://", "a cache's url is not valid")
}

// do returns nil once the cache has given an answer that the call accepts.
func (e *endpoint) do(ctx context.Context, c call) error {
	if e.invalid != nil {
		return e.invalid
	}
	req, err := retryablehttp.NewRequestWithContext(ctx, c.method, e.url+c.path, c.body)
	if err != nil {
		return errInvalidURL()
	}
	maps.Copy(req.Header, e.header)
	maps.Copy(req.Header, c.header)
	req.Host = cmp.Or(req.Header.Get("Host"), c.host, req.Host)

	policy := retryPolicy{host: e.host, judge: c.judge, start: time.Now()}
	if c.judge == nil {
		policy.judge = e.statusFault
	}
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

// decode reads the JSON of a response whose status means success.
func (e *endpoint) decode(resp *http.Response, into any) error {
	if err := e.statusFault(resp); err != nil {
		return err
	}
	if json.NewDecoder(io.LimitReader(resp.Body, maxAnswer)).Decode(into) != nil {
		return fmt.Errorf("cache at %s did not answer with the JSON of its API", e.host)
	}
	return nil
}

func postJSON(path string, message any, judge func(*http.Response) error) call {
	body, _ := json.Marshal(message) // plain data
	return call{method: http.MethodPost, path: path, header: http.Header{"Content-Type": {"application/json"}}, body: body, judge: judge}
}
