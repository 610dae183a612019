package tilejson

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
)

const (
	maxMegabytes = 8
	maxRedirects = 5
)

var client = &http.Client{CheckRedirect: func(next *http.Request, via []*http.Request) error {
	next.Header.Del("Referer") // it has the query, and with it any key
	if len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}}

// Fetch returns the layers that a URL describes. ctx bounds the wait. No error
// holds more of the URL than its host, since any other part may be a credential.
func Fetch(ctx context.Context, address string) ([]Layer, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, errors.New("its URL is malformed")
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", "georefresh")
	response, err := client.Do(request)
	if err != nil {
		return nil, unanswered(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, maxMegabytes<<20+1))
	if err != nil {
		return nil, unanswered(err)
	} else if len(text) > maxMegabytes<<20 {
		return nil, fmt.Errorf("it is larger than %d MB", maxMegabytes)
	}
	return Parse(text)
}

// unanswered passes on only the causes whose text is known to hold no URL.
func unanswered(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("the server did not answer in time")
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return errors.New("the server does not speak HTTPS")
	}
	if cause, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return cause
	}
	if cause, ok := errors.AsType[*net.OpError](err); ok {
		return cause
	}
	return errors.New("the server gave no whole HTTP response")
}
