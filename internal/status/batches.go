package status

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/georefresh/georefresh/internal/gate"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

// The outcomes of a batch's smoke test.
const (
	SmokePending = "pending"
	SmokePassed  = "passed"
	SmokeFailed  = "failed"
)

// Batch is the record of one batch.
type Batch struct {
	Number     int64     `json:"batch"`
	Key        string    `json:"batch_key"`
	Kind       string    `json:"kind"`
	AppliedAt  time.Time `json:"applied_at"`
	DurationMS int64     `json:"duration_ms"`

	Inserted   int64 `json:"inserted"`
	Updated    int64 `json:"updated"`
	Deleted    int64 `json:"deleted"`
	Unchanged  int64 `json:"unchanged"`
	Clean      int64 `json:"clean"`
	Repaired   int64 `json:"repaired"`
	Snapped    int64 `json:"snapped"`
	RowsFailed int64 `json:"rows_failed"`
	Shed       int64 `json:"shed,omitempty"`
	DirtyTiles int64 `json:"dirty_tiles"`
	// RowsLate and RowsPastKeep are a partitioned target's.
	RowsLate     int64 `json:"rows_late,omitempty"`
	RowsPastKeep int64 `json:"rows_past_keep,omitempty"`

	// Checksum is the whole layer's, after this batch.
	Checksum     string `json:"checksum"`
	SmokeTest    string `json:"smoke_test"`
	SmokeFailure string `json:"smoke_failure,omitempty"`
	// Warnings are those of the gates.
	Warnings []gate.Objection `json:"warnings"`
}

// Batches returns a pipeline's latest batches, the newest first. A limit of 0 means all.
func Batches(ctx context.Context, r *pipeline.Runtime, name string, limit int) ([]Batch, error) {
	batches := []Batch{}
	p, err := r.Find(ctx, name)
	if errors.Is(err, pipeline.ErrNoState) {
		return batches, nil
	} else if err != nil {
		return nil, err
	}
	rows, err := sqlc.New(p.DB).LatestBatches(ctx, p.State.ID, most(limit))
	for _, b := range rows {
		batch := Batch{
			Number: b.Number, Key: b.Key, Kind: b.Kind, AppliedAt: b.AppliedAt.UTC(), DurationMS: b.DurationMs,
			Inserted: b.Inserted, Updated: b.Updated, Deleted: b.Deleted, Unchanged: b.Unchanged,
			Clean: b.Clean, Repaired: b.Repaired, Snapped: b.Snapped, RowsFailed: b.Quarantined, Shed: b.Shed, DirtyTiles: b.DirtyTiles,
			RowsLate: b.Late, RowsPastKeep: b.PastKeep,
			Checksum: checksum(b.Checksum), SmokeTest: SmokePassed, Warnings: gate.WarningsOf(b),
		}
		if b.SmokeFailure == nil {
			batch.SmokeTest = SmokePending
		} else if *b.SmokeFailure != "" {
			batch.SmokeTest, batch.SmokeFailure = SmokeFailed, *b.SmokeFailure
		}
		batches = append(batches, batch)
	}
	return batches, err
}

func most(limit int) int32 {
	if limit == 0 {
		return math.MaxInt32
	}
	return int32(min(limit, math.MaxInt32))
}
