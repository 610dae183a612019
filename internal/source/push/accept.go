package push

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/record"
	"github.com/georefresh/georefresh/sqlc"
)

// MaxBody is the size of a request's body, out of its gzip.
const MaxBody = record.MaxBytes

// The reasons for which a request is not stored, besides a fault of the database.
var (
	ErrUnreadable = errors.New("nothing was stored")
	ErrKeyReused  = errors.New("this Idempotency-Key came with another body before; give each request a key of its own")
	ErrFull       = errors.New("the backlog has reached source.push.max_backlog; send the request again later")
)

// Request is what a sender has posted.
type Request struct {
	// Key is its Idempotency-Key, or "".
	Key  string
	Body []byte
}

// Receipt is the answer to a request that is stored.
type Receipt struct {
	Request  int64 `json:"request"`
	Features int64 `json:"features"`
	Deletes  int64 `json:"deletes"`
	// Unreadable counts those that will be dead letters, and Problem tells of the first.
	Unreadable int64  `json:"unreadable"`
	Problem    string `json:"problem,omitempty"`
	// Repeated is set where an earlier request with the same key was stored instead.
	Repeated bool `json:"-"`
}

// errRepeated rolls back a request that is stored already.
var errRepeated = errors.New("the request is stored already")

// Accept returns once a request is durable. A repeated one gets its receipt however long the backlog is.
func (q Queue) Accept(ctx context.Context, r Request, backlog int64) (Receipt, error) {
	receipt, err := q.examine(ctx, r.Body)
	if err != nil {
		return Receipt{}, err
	}
	// An empty request takes room too.
	changes, digest := max(receipt.Features+receipt.Deletes+receipt.Unreadable, 1), sha256.Sum256(r.Body)
	err = pg.Write(ctx, q.State, func(tx pgx.Tx) error {
		db := sqlc.New(tx)
		if err := db.CommitDurably(ctx); err != nil {
			return err
		}
		head, err := db.NextPush(ctx, q.ID, changes)
		if err != nil {
			return err
		}
		if receipt.Request = head.LastRequest; r.Key != "" {
			owner, err := db.ClaimPushKey(ctx, sqlc.ClaimPushKeyParams{PipelineID: q.ID, Key: r.Key, Request: head.LastRequest, Digest: digest[:]})
			switch {
			case err != nil:
				return err
			case !bytes.Equal(owner.Digest, digest[:]):
				return ErrKeyReused
			case owner.Request != head.LastRequest:
				receipt.Request, receipt.Repeated = owner.Request, true
				return errRepeated
			}
		}
		if backlog >= int64(q.Pipeline.Source.Push.MaxBacklog) {
			return ErrFull
		}
		return db.AddPush(ctx, sqlc.AddPushParams{PipelineID: q.ID, Number: head.LastRequest, ChangesBefore: head.Changes - changes, Body: r.Body})
	})
	if err != nil && !errors.Is(err, errRepeated) {
		return Receipt{}, err
	}
	return receipt, nil
}

// examine reads a body as its delivery will, so that none is stored which would block the queue.
func (q Queue) examine(ctx context.Context, body []byte) (receipt Receipt, err error) {
	in := q.input("the body", body)
	in.DB = q.State
	err = read(ctx, in, func(r record.Record) error {
		switch {
		case r.Problem != "":
			if receipt.Unreadable++; receipt.Problem == "" {
				receipt.Problem = fmt.Sprintf("%s %d: %s", r.Place.Unit, r.Place.Number, r.Problem)
			}
		case r.Delete:
			receipt.Deletes++
		default:
			receipt.Features++
		}
		return nil
	})
	switch {
	case fault.IsPermanent(err) && fault.Code(err) == "":
		err = fmt.Errorf("%w: %w", ErrUnreadable, cmp.Or(errors.Unwrap(err), err)) // its remedy is for a file
	case err == nil && receipt.Unreadable > 0 && receipt.Features+receipt.Deletes == 0:
		err = fmt.Errorf("%w: no feature can be read: %s", ErrUnreadable, receipt.Problem)
	}
	return receipt, err
}
