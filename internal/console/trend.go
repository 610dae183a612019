package console

import (
	"context"
	"time"

	"github.com/georefresh/georefresh/internal/status"
	"github.com/georefresh/georefresh/sqlc"
)

const (
	slotSeconds = 5
	slots       = 60
)

// trend is a pipeline's last few minutes, the oldest slot first.
type trend struct {
	SlotSeconds int `json:"slot_seconds"`
	// Rows were written or deleted. They come from the record, so they reach back before the page was opened.
	Rows [slots]int64 `json:"rows"`
	// Lag is the most changes that were seen waiting, and nil for when no console was open.
	Lag [slots]*int64 `json:"lag"`

	first int64 // the number of the oldest slot
}

// lags are the measurements of a lag, by the number of their slot.
type lags map[int64]int64

func newTrend(now time.Time) trend {
	return trend{SlotSeconds: slotSeconds, first: now.Unix()/slotSeconds - slots + 1}
}

// addLag fills in the earlier measurements and the present one, and returns those that are still of use.
func (t *trend) addLag(earlier lags, now *status.Lag) lags {
	kept := lags{}
	for slot, changes := range earlier {
		if slot >= t.first && slot < t.first+slots {
			kept[slot] = changes
		}
	}
	if last := t.first + slots - 1; now != nil {
		kept[last] = max(kept[last], now.Changes)
	}
	for slot, changes := range kept {
		t.Lag[slot-t.first] = &changes
	}
	return kept
}

func (t *trend) addRows(ctx context.Context, q *sqlc.Queries, pipelineID int32) error {
	rows, err := q.RecentRows(ctx, sqlc.RecentRowsParams{
		PipelineID: pipelineID, Seconds: slotSeconds, Since: time.Unix(t.first*slotSeconds, 0), Most: batchesSummed,
	})
	for _, row := range rows {
		t.Rows[min(row.Slot-t.first, slots-1)] += row.Changed // The database's clock may be ahead.
	}
	return err
}
