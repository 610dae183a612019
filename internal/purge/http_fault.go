package purge

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/georefresh/georefresh/internal/fault"
)

// statusFault sorts a response: nil for success, else a passing or permanent fault.
func (e *endpoint) statusFault(resp *http.Response) error {
	code := resp.StatusCode
	if code/100 == 2 {
		return nil
	}
	answer := strings.TrimSpace(fmt.Sprintf("cache at %s answered %d %s", e.host, code, http.StatusText(code)))
	if remedy := cmp.Or(e.remedies[code], remedyFor(code)); remedy != "" {
		return fault.Permanentf(remedy, "%s", answer)
	}
	if wait, ok := retryAfter(resp.Header); ok {
		return fmt.Errorf("%s: %w", answer, &RetryAfterError{Wait: wait})
	}
	return errors.New(answer)
}

// remedyFor returns "" for a status that a retry may mend.
func remedyFor(code int) string {
	switch code {
	case http.StatusRequestTimeout, http.StatusTooEarly, http.StatusTooManyRequests:
		return ""
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusProxyAuthRequired:
		return "check the cache's secret and headers against what it expects"
	case http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusGone:
		return "check the cache's url, and that it takes POST requests"
	case http.StatusRequestEntityTooLarge:
		return "let the cache take request bodies of 100 kB"
	}
	switch code / 100 {
	case 3:
		return "redirects are not followed, so set the cache's url to the final address"
	case 4:
		return "see the cache's own log for why it refused the request"
	}
	return ""
}

// transportFault sorts a request that got no response. It passes on only the
// causes whose text is known to hold nothing of the request but its host.
func transportFault(host string, err error) error {
	if cause, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fault.Permanentf("renew the certificate, or add its authority to those that the worker trusts",
			"cache at %s: %w", host, cause)
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return fault.Permanentf("start the cache's url with http://, or use its HTTPS port",
			"cache at %s does not speak HTTPS", host)
	}
	if cause, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Errorf("cache at %s: %w", host, cause)
	}
	if cause, ok := errors.AsType[net.Error](err); ok && cause.Timeout() {
		return fmt.Errorf("cache at %s did not answer in time", host)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("cache at %s closed the connection without an answer", host)
	}
	return fmt.Errorf("cache at %s gave no valid HTTP response", host)
}
