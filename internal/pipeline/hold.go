package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/gate"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
)

// Decided is what one run has to carry out: a decision on a mass delete, on what some gates hold, or on both.
type Decided struct {
	Deletes, LayerRows int64
	Gates              []gate.Objection
	// Backfill is set where a backfill with this filter carries the decision out. Otherwise a refresh does.
	Backfill bool
	Filter   source.Filter
}

// Decide approves or rejects all that is held, and returns what that was.
func (p *Pipeline) Decide(ctx context.Context, decision string) (decided []Decided, err error) {
	run := func(backfill bool, filter []byte) (*Decided, error) {
		d := Decided{Backfill: backfill}
		err := json.Unmarshal(filter, &d.Filter)
		i := slices.IndexFunc(decided, func(other Decided) bool {
			return other.Backfill == backfill && other.Filter.Where == d.Filter.Where && slices.Equal(other.Filter.BBox, d.Filter.BBox)
		})
		if i < 0 {
			i, decided = len(decided), append(decided, d)
		}
		return &decided[i], err
	}
	err = p.Locked(ctx, func(tx pgx.Tx, now sqlc.Pipeline) error {
		q := sqlc.New(tx)
		standing, err := q.GateHolds(ctx, now.ID)
		if err != nil {
			return err
		}
		massDeletes, err := q.Holds(ctx, now.ID)
		if err != nil {
			return err
		}
		// An answer to a new question does not overturn the answers to earlier ones, where either is a gate's.
		gateAsks := slices.ContainsFunc(standing, func(h sqlc.GateHoldsRow) bool { return h.Decision == nil })
		holdAsks := slices.ContainsFunc(massDeletes, func(h sqlc.Hold) bool { return h.Decision == nil })
		if massDeletes, err = q.DecideHolds(ctx, decision, now.ID, gateAsks); err != nil {
			return err
		}
		atGates, err := q.DecideGateHolds(ctx, decision, now.ID, gateAsks || holdAsks)
		for _, h := range massDeletes {
			d, unread := run(h.Backfill, h.Filter)
			d.Deletes, d.LayerRows, err = h.Deletes, h.LayerRows, errors.Join(err, unread)
		}
		for _, h := range atGates {
			d, unread := run(h.Lane == sqlc.KindBackfill, h.Filter)
			d.Gates, err = append(d.Gates, gate.Objection{Gate: h.Gate, Type: h.Type, Reason: h.Reason}), errors.Join(err, unread)
		}
		return err
	})
	return decided, err
}
