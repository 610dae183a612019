package server

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/source/push"
)

const (
	// Each request under way holds its body in memory, and a connection to the database.
	ingestsAtOnce = 8
	ingestWait    = 10 * time.Second
	uploadTime    = 2 * time.Minute
	// retryFull is the seconds after which a sender should try a full backlog again.
	retryFull = "5"
)

var idempotencyKey = regexp.MustCompile(`^[ -~]{0,255}$`)

// ingest takes features and deletes from whoever has a pipeline's own token.
func (s *Server) ingest() http.Handler {
	turns := newTurns(ingestsAtOnce)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		file := s.runtime.Config()
		settings, shared := file.Pipelines[r.PathValue("pipeline")], takesSeveral(file)
		switch {
		case r.Method != http.MethodPost:
			w.Header().Set("Allow", http.MethodPost)
			refuse(w, http.StatusMethodNotAllowed, "send GeoJSON with POST")
		case settings == nil || settings.Source.Capture != config.CapturePush:
			refuse(w, http.StatusNotFound, "there is no pipeline of that name with source.push")
		case !hasToken(r, string(settings.Source.Push.Token)):
			w.Header().Set("WWW-Authenticate", `Bearer realm="georefresh"`)
			refuse(w, http.StatusUnauthorized, "give the pipeline's source.push.token as a Bearer token")
		case !idempotencyKey.MatchString(r.Header.Get("Idempotency-Key")):
			refuse(w, http.StatusBadRequest, "an Idempotency-Key may have up to 255 printable ASCII characters")
		case !turns.await(r.Context(), settings.Name, shared):
			refuse(w, http.StatusServiceUnavailable, "too many requests are under way; send this one again")
		default:
			defer turns.release(settings.Name, shared)
			if body, status, err := readBody(w, r); err != nil {
				refuse(w, status, err.Error())
			} else {
				s.store(r.Context(), w, settings, push.Request{Key: r.Header.Get("Idempotency-Key"), Body: body})
			}
		}
	})
}

// takesSeveral reports whether more than one pipeline takes pushes.
func takesSeveral(c *config.Config) bool {
	pushed := 0
	for _, p := range c.Pipelines {
		if p.Source.Capture == config.CapturePush {
			pushed++
		}
	}
	return pushed > 1
}

var errLargeBody = fmt.Errorf("the body has over %d MiB, packed or unpacked; split it into several requests", push.MaxBody>>20)

func readBody(w http.ResponseWriter, r *http.Request) (body []byte, status int, err error) {
	if r.ContentLength > push.MaxBody {
		return nil, http.StatusRequestEntityTooLarge, errLargeBody
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(uploadTime)) // or else the server's own holds
	in := http.MaxBytesReader(w, r.Body, push.MaxBody)
	switch coding := strings.ToLower(r.Header.Get("Content-Encoding")); coding {
	case "", "identity":
	case "gzip", "x-gzip":
		in, err = gzip.NewReader(in)
	default:
		w.Header().Set("Accept-Encoding", "gzip")
		return nil, http.StatusUnsupportedMediaType, fmt.Errorf("the Content-Encoding may be gzip, and not %.40q", coding)
	}
	if err == nil {
		body, err = io.ReadAll(io.LimitReader(in, push.MaxBody+1))
	}
	switch _, large := errors.AsType[*http.MaxBytesError](err); {
	case large || len(body) > push.MaxBody:
		return nil, http.StatusRequestEntityTooLarge, errLargeBody
	case err != nil:
		return nil, http.StatusBadRequest, fmt.Errorf("the body cannot be read to its end: %w", err)
	case bytes.HasPrefix(body, []byte("\x1f\x8b")):
		return nil, http.StatusBadRequest, errors.New("the body is gzipped; say so with Content-Encoding: gzip")
	}
	return body, http.StatusOK, nil
}

func (s *Server) store(ctx context.Context, w http.ResponseWriter, settings *config.Pipeline, request push.Request) {
	receipt, err := s.runtime.Push(ctx, settings, request)
	switch {
	case err == nil:
		if receipt.Repeated {
			w.Header().Set("Idempotent-Replayed", "true")
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusAccepted)
		_ = json.NewEncoder(w).Encode(receipt) // fails only when the sender has gone
	case errors.Is(err, push.ErrUnreadable):
		refuse(w, http.StatusBadRequest, err.Error())
	case errors.Is(err, push.ErrKeyReused):
		refuse(w, http.StatusUnprocessableEntity, err.Error())
	case errors.Is(err, push.ErrFull):
		w.Header().Set("Retry-After", retryFull)
		refuse(w, http.StatusTooManyRequests, err.Error())
	case fault.IsPermanent(err):
		s.runtime.Log.Error("a push was not stored", "pipeline", settings.Name, "error", fault.Explain(err))
		refuse(w, http.StatusInternalServerError, "the request was not stored; the server's log has the cause")
	default:
		s.runtime.Log.Warn("a push may not be stored", "pipeline", settings.Name, "error", err)
		refuse(w, http.StatusServiceUnavailable, "the database did not confirm the request; send it again, with the same Idempotency-Key")
	}
}
