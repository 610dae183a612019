package files

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/georefresh/georefresh/internal/fault"
)

// Retries here only ride out a blip. After them the step fails, and Temporal tries it again.
const (
	maxRetries   = 3
	firstBackoff = 200 * time.Millisecond
	maxBackoff   = 30 * time.Second
	maxRedirects = 10
)

// get returns a response with the status 200 or 304. Its errors quote neither the
// URL's user and query, nor a header, nor an answer, which may echo those.
func (r remote) get(ctx context.Context, known validators) (*http.Response, error) {
	req, err := retryablehttp.NewRequestWithContext(ctx, http.MethodGet, r.settings.Files, nil)
	if err != nil {
		return nil, fault.Permanentf("correct source.files", "the source's URL is not valid")
	}
	private := r.privateHeaders()
	// To name an encoding keeps the transport from unpacking it, which would know no limit.
	req.Header = http.Header{"User-Agent": {"georefresh"}, "Accept-Encoding": {"gzip"}}
	for name, value := range map[string]string{"If-None-Match": known.ETag, "If-Modified-Since": known.Modified} {
		if value != "" {
			req.Header.Set(name, value)
		}
	}
	for name, values := range private {
		req.Header[name] = values
	}

	var outcome error
	// It has no logger, and its own error is not used, because both would show the whole URL.
	client := retryablehttp.Client{
		HTTPClient:   &http.Client{CheckRedirect: redirect(private)},
		RetryMax:     maxRetries,
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
		CheckRetry: func(ctx context.Context, resp *http.Response, err error) (bool, error) {
			if err != nil {
				outcome = r.transportFault(ctx, err)
			} else {
				outcome = r.statusFault(resp.StatusCode, known.ETag+known.Modified != "")
			}
			return outcome != nil && !fault.IsPermanent(outcome) && ctx.Err() == nil, nil
		},
		Backoff: func(_, _ time.Duration, attempt int, resp *http.Response) time.Duration {
			return min(maxBackoff, retryablehttp.DefaultBackoff(firstBackoff, maxBackoff, attempt, resp)) // it heeds Retry-After
		},
	}
	resp, _ := client.Do(req)
	if outcome != nil && resp != nil {
		_ = resp.Body.Close()
	}
	return resp, outcome
}

func (r remote) privateHeaders() http.Header {
	settings, req := r.settings.HTTP, http.Request{Header: http.Header{}}
	if settings.Token != "" {
		req.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(settings.Token)))
	} else if settings.User != "" {
		req.SetBasicAuth(settings.User, string(settings.Password))
	}
	for name, value := range settings.Headers {
		req.Header.Set(name, strings.TrimSpace(value))
	}
	return req.Header
}

var errRedirects = errors.New("too many redirects")

// redirect keeps the configured headers from any other server. By itself, the client
// would pass them to another port or a subdomain, and all but a few to anyone.
func redirect(private http.Header) func(*http.Request, []*http.Request) error {
	return func(req *http.Request, via []*http.Request) error {
		if len(via) > maxRedirects {
			return errRedirects
		}
		req.Header.Del("Referer") // it has the query
		if !sameServer(via[0].URL, req.URL) {
			for name := range private {
				req.Header.Del(name)
			}
		}
		return nil
	}
}

func sameServer(from, to *url.URL) bool {
	return strings.EqualFold(from.Host, to.Host) && (from.Scheme == to.Scheme || to.Scheme == "https")
}

func (r remote) statusFault(code int, conditional bool) error {
	remedy := "correct source.files, or see the server's log for why it gives no file"
	switch code {
	case http.StatusOK:
		return nil
	case http.StatusNotModified:
		if conditional {
			return nil
		}
	case http.StatusUnauthorized, http.StatusForbidden:
		remedy = "set or correct the credentials under source.http"
	case http.StatusNotFound, http.StatusGone:
		remedy = "correct source.files, or wait until the file is published"
	}
	answer := strings.TrimSpace(fmt.Sprintf("%s answered %d %s", r.settings, code, http.StatusText(code)))
	if code >= 500 || code == http.StatusAccepted || code == http.StatusRequestTimeout || code == http.StatusTooManyRequests {
		return errors.New(answer)
	}
	return fault.Permanentf(remedy, "%s", answer)
}

// transportFault passes on only the causes whose text is known to hold nothing of the request but its host.
func (r remote) transportFault(ctx context.Context, err error) error {
	certificate, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	network, unreached := errors.AsType[*net.OpError](err)
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("%s: %w", r.settings, context.Cause(ctx))
	case untrusted:
		return fault.Permanentf("have the certificate renewed, or add its authority to those that the worker trusts", "%s: %w", r.settings, certificate)
	case errors.Is(err, http.ErrSchemeMismatch):
		return fault.Permanentf("start source.files with http://, or use the server's HTTPS port", "%s does not speak HTTPS", r.settings)
	case errors.Is(err, errRedirects):
		return fault.Permanentf("use the address of the data itself", "%s redirects more than %d times", r.settings, maxRedirects)
	case unreached:
		return fmt.Errorf("%s: %w", r.settings, network)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%s closed the connection too soon", r.settings)
	}
	return fmt.Errorf("%s gave no valid HTTP response in time", r.settings)
}
