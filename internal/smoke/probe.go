package smoke

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/georefresh/georefresh/internal/tile"
)

const (
	fetchTimeout = 15 * time.Second
	maxTileBytes = 64 << 20
	// A tile is heavy if it has more bytes, or takes longer.
	heavyBytes = 128 << 10
	heavyTime  = time.Second
)

// probe judges the copies of one tile that a batch has dirtied.
type probe struct {
	tile   tile.Tile
	batch  int64
	origin tile.Template // may be empty

	reference []byte // the digest of the origin's copy, once that was needed
	heavy     bool
}

// isStale fetches a copy. One from `georefresh serve` says which batch it shows,
// and any other is held against the origin's.
func (p *probe) isStale(ctx context.Context, from tile.Template) (bool, error) {
	header, body, err := p.fetch(ctx, from)
	if err != nil {
		return false, err
	}
	if shows, err := strconv.ParseInt(header.Get("Georefresh-Batch"), 10, 64); err == nil {
		return shows < p.batch, nil
	}
	if p.origin == "" && body == nil {
		return false, errors.New("it has no such tile, so its URL may be wrong; for a server other than `georefresh serve`, set tiles.origin_url")
	} else if p.origin == "" {
		return false, errors.New("its tiles are not from `georefresh serve`, so set tiles.origin_url to compare them with")
	}
	if p.reference == nil {
		_, fresh, err := p.fetch(ctx, p.origin)
		if err != nil {
			return false, fmt.Errorf("tiles.origin_url: %w", err)
		}
		p.reference = digest(fresh)
	}
	return !bytes.Equal(digest(body), p.reference), nil
}

// fetch returns a tile's plain bytes. Its errors do not quote the URL, which may hold a key.
func (p *probe) fetch(ctx context.Context, from tile.Template) (http.Header, []byte, error) {
	began := time.Now()
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, from.Of(p.tile), nil)
	if err != nil {
		return nil, nil, errors.New("the URL is not valid")
	}
	request.Header.Set("User-Agent", "georefresh")
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		return nil, nil, fmt.Errorf("%s does not answer: %w", request.URL.Host, rootOf(quoting))
	} else if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusNoContent, http.StatusNotFound: // how some servers say that a tile is empty
		return response.Header, nil, nil
	default:
		return nil, nil, fmt.Errorf("%s answers with status %d", request.URL.Host, response.StatusCode)
	}

	body, err := readAll(response.Body)
	if zipped, zipErr := gzip.NewReader(bytes.NewReader(body)); err == nil && zipErr == nil { // stored so, and sent as it is
		body, err = readAll(zipped)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("a tile from %s cannot be read: %w", request.URL.Host, rootOf(err))
	}
	p.heavy = p.heavy || len(body) > heavyBytes || time.Since(began) > heavyTime
	return response.Header, body, nil
}

func readAll(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxTileBytes+1))
	if len(data) > maxTileBytes {
		return nil, fmt.Errorf("it has over %d MiB", maxTileBytes>>20)
	}
	return data, err
}

// rootOf drops the layers that name URLs and ports, so that the same fault always reads the same.
func rootOf(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
