package notify

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"syscall"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

const (
	requestTimeout = 10 * time.Second
	// The waits between attempts double from the first to the longest, unless the channel asks for more.
	firstWait, longestWait = time.Second, time.Minute
	longestAskedWait       = time.Hour
)

var client = &http.Client{
	Timeout:   requestTimeout,
	Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
	// Following one could turn the POST into a GET that succeeds, or hand the headers to another host.
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

type request struct {
	header http.Header
	body   []byte
}

func newRequest(message any) request {
	body, _ := json.Marshal(message) // plain data
	return request{http.Header{"Content-Type": {"application/json"}, "User-Agent": {"georefresh"}}, body}
}

// post makes one attempt, and if that fails, says how long to wait for the next. The retries are the
// state schema's, so they outlast this worker. Errors quote neither the request nor the response, which may echo it.
func post(ctx context.Context, url string, r request, attempt int) (wait time.Duration, err error) {
	backoff := func(resp *http.Response) time.Duration {
		return min(max(retryablehttp.DefaultBackoff(firstWait, longestWait, min(attempt-1, 10), resp), firstWait), longestAskedWait)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(r.body))
	if err != nil {
		return longestWait, errors.New("its url is not valid")
	}
	req.Header, req.Host = r.header, cmp.Or(r.header.Get("Host"), req.Host)
	resp, err := client.Do(req)
	if err != nil {
		return backoff(nil), noAnswer(err)
	}
	defer resp.Body.Close()
	switch code := resp.StatusCode; {
	case code/100 == 2:
		return 0, nil
	case code/100 == 5, code == http.StatusTooManyRequests, code == http.StatusRequestTimeout:
		return backoff(resp), fmt.Errorf("it answered %d %s", code, http.StatusText(code))
	default:
		return backoff(resp), fmt.Errorf("it answered %d %s; check its url and credentials under `notify`", code, http.StatusText(code))
	}
}

func noAnswer(err error) error {
	if cause, ok := errors.AsType[syscall.Errno](err); ok {
		return fmt.Errorf("it cannot be reached: %w", cause)
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("its host cannot be found")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("its certificate is not trusted; renew that, or add its authority to those that the worker trusts")
	}
	if cause, ok := errors.AsType[net.Error](err); ok && cause.Timeout() {
		return errors.New("it did not answer in time")
	}
	return errors.New("it gave no valid HTTP response")
}
