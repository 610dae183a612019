// Package push keeps the requests to POST /ingest/NAME in the state schema,
// and is the origin that delivers them, in the order in which they were accepted.
package push

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/record"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/inbox"
	"github.com/georefresh/georefresh/sqlc"
)

const (
	// One delivery is held in memory, and has at most so many requests, which begin within so many bytes.
	deliveryRequests = 5000
	deliveryBytes    = 8 << 20
	// keyLife is how long an Idempotency-Key is kept, at the least.
	keyLife = 24 * time.Hour
	// A queue that has just had a request is asked often, and a quiet one ten times a second.
	firstPoll = 10 * time.Millisecond
	lastPoll  = 100 * time.Millisecond
)

// Queue is a pipeline's requests. It is an [inbox.Origin].
type Queue struct{ source.Env }

// position says that the requests up to one are delivered.
type position struct {
	Request int64 `json:"request"`
}

func delivered(at inbox.Position) (request int64, err error) {
	var p position
	if at != nil {
		if err := json.Unmarshal(at, &p); err != nil {
			return 0, fault.Permanentf("run the version of georefresh that wrote it", "the place among the pushes cannot be read: %w", err)
		}
	}
	return p.Request, nil
}

func (q Queue) last(ctx context.Context) (int64, error) {
	if q.ID == 0 { // the first request makes the pipeline's state
		return 0, nil
	}
	return sqlc.New(q.State).LastPush(ctx, q.ID)
}

// Deliver implements [inbox.Origin].
func (q Queue) Deliver(ctx context.Context, ask inbox.Ask, each func(inbox.Delivery) error) (err error) {
	page := sqlc.PushesAfterParams{PipelineID: q.ID, Most: deliveryRequests, Bytes: deliveryBytes}
	if page.After, err = delivered(ask.At); err != nil {
		return err
	}
	for page.Until, err = q.last(ctx); err == nil && page.After < page.Until; {
		var requests []sqlc.PushesAfterRow
		if requests, err = sqlc.New(q.State).PushesAfter(ctx, page); len(requests) == 0 { // another worker has had them
			break
		}
		page.After = requests[len(requests)-1].Number
		d := inbox.Delivery{Name: requestName(requests[0].Number), Records: q.records(ctx, requests)}
		if len(requests) > 1 {
			d.Name += fmt.Sprintf(" to %d", page.After)
		}
		if d.Next, err = json.Marshal(position{page.After}); err == nil {
			err = each(d)
		}
	}
	return err
}

func (q Queue) records(ctx context.Context, requests []sqlc.PushesAfterRow) func(func(record.Record) error) error {
	return func(each func(record.Record) error) error {
		for _, r := range requests {
			if err := read(ctx, q.input(requestName(r.Number), r.Body), each); err != nil {
				return err
			}
		}
		return nil
	}
}

func requestName(number int64) string { return fmt.Sprintf("request %d", number) }

// Await implements [inbox.Origin]. Each look reads one row by its key.
func (q Queue) Await(ctx context.Context, at inbox.Position) error {
	after, err := delivered(at)
	if err != nil {
		return err
	}
	for pause := firstPoll; ; pause = min(pause+pause/4, lastPoll) {
		if last, err := q.last(ctx); err != nil || last > after {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// Lag implements [inbox.Origin].
func (q Queue) Lag(ctx context.Context, at inbox.Position) (source.Lag, error) {
	after, err := delivered(at)
	if err != nil || q.ID == 0 {
		return source.Lag{}, err
	}
	lag, err := sqlc.New(q.State).PushLag(ctx, q.ID, after)
	if errors.Is(err, pgx.ErrNoRows) {
		err = nil
	}
	return source.Lag{Changes: lag.Changes, Age: lag.Age}, err
}

// Release implements [inbox.Origin].
func (q Queue) Release(ctx context.Context, at inbox.Position) error {
	request, err := delivered(at)
	if err != nil {
		return err
	}
	return sqlc.New(q.State).ReleasePushes(ctx, q.ID, request, keyLife)
}
