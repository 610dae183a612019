package status

import (
	"context"
	"encoding/json"
	"time"

	"github.com/georefresh/georefresh/internal/apply"
	"github.com/georefresh/georefresh/internal/gate"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
)

// Hold is a mass delete, or a change that has failed a gate, which has not been carried out.
type Hold struct {
	gate.Objection
	// Deletes is 0 unless it is a mass delete.
	Deletes   int64 `json:"deletes"`
	LayerRows int64 `json:"layer_rows"`
	// Backfill is set if a backfill, with this filter, met it.
	Backfill bool `json:"backfill"`
	source.Filter
	// Decision is nil until somebody approves or rejects it.
	Decision *string   `json:"decision"`
	HeldAt   time.Time `json:"held_at"`
}

func (s *Pipeline) readHolds(ctx context.Context, q *sqlc.Queries, pipeline int32) error {
	add := func(hold Hold, filter []byte) error {
		err := json.Unmarshal(filter, &hold.Filter)
		hold.HeldAt = hold.HeldAt.UTC()
		s.Holds = append(s.Holds, hold)
		return err
	}
	massDeletes, err := q.Holds(ctx, pipeline)
	if err != nil {
		return err
	}
	for _, h := range massDeletes {
		hold := Hold{
			Objection: apply.MassDelete(h.Deletes, h.LayerRows, h.Part), Deletes: h.Deletes, LayerRows: h.LayerRows,
			Backfill: h.Backfill, Decision: h.Decision, HeldAt: h.HeldAt,
		}
		if err := add(hold, h.Filter); err != nil {
			return err
		}
	}
	atGates, err := q.GateHolds(ctx, pipeline)
	for _, h := range atGates {
		hold := Hold{
			Objection: gate.Objection{Gate: h.Gate, Type: h.Type, Reason: h.Reason}, LayerRows: s.ActiveRows,
			Backfill: h.Lane == sqlc.KindBackfill, Decision: h.Decision, HeldAt: h.HeldAt,
		}
		if err := add(hold, h.Filter); err != nil {
			return err
		}
	}
	return err
}
