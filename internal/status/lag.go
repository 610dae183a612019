package status

import (
	"context"
	"fmt"
	"time"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/secret"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
)

// These keep a report quick, however long the backlog and however ill the source.
const (
	lagCap     = 1_000_000
	lagTimeout = 5 * time.Second
)

// Lag is how far a pipeline is behind its source.
type Lag struct {
	Changes int64 `json:"changes"`
	// Capped is set if the counting stopped at Changes.
	Capped bool `json:"capped"`
	// Seconds is the age of the oldest change, and 0 where the source cannot tell.
	Seconds float64 `json:"seconds"`
	// RetainedWAL is how many bytes of its log the source keeps for a logical capture.
	RetainedWAL *int64 `json:"retained_wal_bytes,omitempty"`
}

// CheckpointMoved is why the lag is unknown if a run got in the way of measuring it.
const CheckpointMoved = "the checkpoint has moved meanwhile"

// MeasureLag returns the lag, or else why it is not known.
func MeasureLag(ctx context.Context, p *pipeline.Pipeline) (*Lag, string) {
	ctx, cancel := context.WithTimeout(ctx, lagTimeout)
	defer cancel()
	// A capture that is broken would count no changes, and so look healthy.
	err := p.Capture.Verify(ctx, p.State.Checkpoint)
	var lag source.Lag
	if err == nil {
		lag, err = p.Capture.Lag(ctx, p.State.Checkpoint, lagCap)
	}
	if err == nil { // undone and retried keys wait too, though the source has no word of them
		var revisits int64
		revisits, err = sqlc.New(p.DB).CountRevisits(ctx, p.State.ID)
		lag.Changes += revisits
	}
	switch gap := source.AsGap(err); {
	case err == nil:
		return &Lag{Changes: lag.Changes, Capped: lag.Changes >= lagCap, Seconds: float64(lag.Age.Milliseconds()) / 1000, RetainedWAL: lag.RetainedWAL}, ""
	case gap != nil && hasMoved(ctx, p):
		return nil, CheckpointMoved
	case gap != nil:
		return nil, "the whole source must be read again, because " + gap.Cause
	case ctx.Err() != nil:
		return nil, fmt.Sprintf("the source did not answer within %s", lagTimeout)
	}
	return nil, "the source cannot be read: " + secret.Scrub(err.Error())
}

// hasMoved reports whether p is out of date. The source may have pruned beyond an old checkpoint.
func hasMoved(ctx context.Context, p *pipeline.Pipeline) bool {
	now, err := sqlc.New(p.DB).PipelineByID(ctx, p.State.ID)
	return err == nil && now.CheckpointVersion != p.State.CheckpointVersion
}
