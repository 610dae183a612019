package gate

import (
	"cmp"
	"context"
	"encoding/json"
	"math/big"
	"time"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/sqlc"
)

// term is how long a following run's batches count as one change, with as long again before it.
const term = time.Minute

// tally is an amount, and the number of rows that goes with it. Its zero value is nothing.
type tally struct {
	Amount *big.Rat `json:"amount,omitempty"`
	Rows   int64    `json:"rows,omitempty"`
}

func (t tally) amount() *big.Rat { return cmp.Or(t.Amount, new(big.Rat)) }

func (t tally) plus(u tally) tally {
	return tally{new(big.Rat).Add(t.amount(), u.amount()), t.Rows + u.Rows}
}

func (t tally) minus(u tally) tally {
	return tally{new(big.Rat).Sub(t.amount(), u.amount()), t.Rows - u.Rows}
}

// memory is what the gates carry from batch to batch. It commits with each.
type memory struct {
	// The totals are right only as of this state. So a batch that they have missed, such as
	// one by a worker without the gate, or a recount of the target, leads to a new scan.
	AsOf   stamp            `json:"as_of"`
	Totals map[string]tally `json:"totals"`
	// A backfill is judged apart from the refreshes, which go on beside it.
	Refresh  span `json:"refresh"`
	Backfill span `json:"backfill"`
}

type stamp struct {
	Generation int64 `json:"generation"`
	Batch      int64 `json:"batch"`
	Recounts   int64 `json:"recounts"`
}

func stampOf(p sqlc.Pipeline) stamp { return stamp{p.Generation, p.LastBatch, p.Recounts} }

// span adds up the batches that are judged as one change.
type span struct {
	Backlog int64     `json:"backlog"`
	Run     string    `json:"run"`
	Since   time.Time `json:"since"`
	// Decided is set if it has passed by an operator's word.
	Decided bool             `json:"decided"`
	Earlier map[string]tally `json:"earlier"`
	Now     map[string]tally `json:"now"`
}

// slot is a gate's place in the memory, which an edit to what it measures leaves behind.
func slot(g config.Gate) string { return g.Type + "/" + g.Column + "/" + g.Name }

func recall(ctx context.Context, b Batch) (m memory, err error) {
	text, err := sqlc.New(b.Tx).GateMemory(ctx, b.Pipeline.ID)
	if err == nil {
		err = json.Unmarshal(text, &m)
	}
	if now := stampOf(b.Pipeline); m.AsOf != now || m.Totals == nil {
		m.AsOf, m.Totals = now, map[string]tally{}
	}
	return m, err
}

// resume returns the span that a batch belongs to. While anything is held, it goes
// on, or else a change that was held halfway would pass at the next try.
func (m *memory) resume(b Batch, held bool) *span {
	s := &m.Refresh
	switch b.Backlog.Kind {
	case sqlc.KindBackfill:
		s = &m.Backfill
	case sqlc.KindExpiry: // it is no part of any change, so its span is not kept
		return &span{}
	case sqlc.KindRollback:
		m.Refresh, m.Backfill = span{}, span{}
	case sqlc.KindQueue:
		if b.Run != "" && m.Backfill.Run == b.Run { // it has put these keys off
			m.Refresh, m.Backfill = m.Backfill, span{}
		}
	}
	now := b.Backlog.OpenedAt
	switch age := now.Sub(s.Since); {
	case held:
	case s.Decided:
		*s = span{Since: now}
	case b.Backlog.ID != 0 && b.Backlog.ID == s.Backlog, b.Backlog.Kind == sqlc.KindQueue && b.Run == s.Run:
	case b.Following && age < term:
	case b.Following && age < 2*term:
		*s = span{Since: now, Earlier: s.Now}
	default:
		*s = span{Since: now}
	}
	s.Backlog, s.Run = b.Backlog.ID, b.Run
	return s
}
