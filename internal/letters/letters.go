// Package letters is what an operator does with dead letters: export, retry and drop them.
package letters

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/gate"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

// All stands for every letter, in place of a key in the form that [pg.Key] describes.
const All = ""

const keysAtOnce = 10_000

// find returns the spelling under which a key has its letter.
func find(ctx context.Context, tx pgx.Tx, p *pipeline.Pipeline, key string) (string, error) {
	spellings, err := p.Target.Spellings(ctx, tx, key)
	if err != nil && !fault.OfRow(err) {
		return "", err
	}
	// A list shows a missing part of a key as NULL, which is also a word that a key may have.
	spellings = slices.Concat([]string{key}, spellings, []string{strings.ReplaceAll(key, `"NULL"`, "NULL")})
	found, err := sqlc.New(tx).OnFile(ctx, p.State.ID, spellings)
	if err != nil {
		return "", err
	} else if len(found) == 0 {
		return "", fmt.Errorf("%s has no dead letter with the key %v; `georefresh dlq list %[1]s` shows those that it has", p.Config.Name, pg.ShowKey(key))
	}
	return found[0].Key, nil
}

// Drop deletes a key's letter, or [All], and returns how many those were. The target keeps what it has.
func Drop(ctx context.Context, p *pipeline.Pipeline, key string) (dropped int64, err error) {
	err = p.Locked(ctx, func(tx pgx.Tx, now sqlc.Pipeline) (err error) {
		if key != All {
			if key, err = find(ctx, tx, p, key); err != nil {
				return err
			}
		}
		dropped, err = sqlc.New(tx).DropLetters(ctx, now.ID, key == All, key)
		return err
	})
	return dropped, err
}

// Retry is the letters that were queued together.
type Retry struct {
	Retried int64 `json:"retried"`
	// Cleared, Failed and Waiting divide those: their letters are gone, were filed again, or are yet to be read.
	Cleared int64 `json:"cleared"`
	Failed  int64 `json:"failed"`
	Waiting int64 `json:"waiting"`
	// Rejected counts the letters that were left alone, since an operator has rejected their changes.
	Rejected int64 `json:"rejected"`

	keys []string
}

// Queue has the next refresh read a letter's key again, or those of [All]. Only its key retries a change that was rejected.
func Queue(ctx context.Context, p *pipeline.Pipeline, key string) (r Retry, err error) {
	err = p.Locked(ctx, func(tx pgx.Tx, now sqlc.Pipeline) (err error) {
		q := sqlc.New(tx)
		if key == All {
			err = r.takeAll(ctx, q, now.ID)
		} else if key, err = find(ctx, tx, p, key); err == nil {
			r.keys, err = []string{key}, q.WithdrawRejection(ctx, now.ID, key, gate.Rejected)
		}
		if err != nil {
			return err
		}
		for part := range slices.Chunk(r.keys, keysAtOnce) {
			if err := q.QueueRevisits(ctx, now.ID, part, p.Config.Source.Carries()); err != nil {
				return err
			}
		}
		return nil
	})
	r.Retried = int64(len(r.keys))
	return r, err
}

func (r *Retry) takeAll(ctx context.Context, q *sqlc.Queries, pipeline int32) error {
	for after := ""; ; {
		letters, err := q.LettersAfter(ctx, pipeline, after, keysAtOnce)
		if err != nil || len(letters) == 0 {
			return err
		}
		for _, l := range letters {
			if after = l.Key; rejected(l.Rejected, l.Reason) {
				r.Rejected++
			} else {
				r.keys = append(r.keys, l.Key)
			}
		}
	}
}

// Count finds out what has come of the retry so far.
func (r *Retry) Count(ctx context.Context, p *pipeline.Pipeline) error {
	r.Cleared, r.Failed, r.Waiting = r.Retried, 0, 0
	for part := range slices.Chunk(r.keys, keysAtOnce) {
		left, err := sqlc.New(p.DB).OnFile(ctx, p.State.ID, part)
		if err != nil {
			return err
		}
		for _, l := range left {
			if r.Cleared--; l.Queued {
				r.Waiting++
			} else {
				r.Failed++
			}
		}
	}
	return nil
}

// rejected reports whether a letter is a change that an operator has rejected. Only a delete has the flag.
func rejected(flag bool, reason string) bool { return flag || strings.HasPrefix(reason, gate.Rejected) }
