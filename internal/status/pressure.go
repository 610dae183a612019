package status

import (
	"context"
	"time"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

// Backpressure is what a pipeline has given up for its lag.
type Backpressure struct {
	// Mode is the one in force while it is Active, and otherwise the configured one.
	Mode   string     `json:"mode"`
	Active bool       `json:"active"`
	Since  *time.Time `json:"since,omitempty"`
	Cause  string     `json:"cause,omitempty"`
	// Shed counts all the reports that it has ever shed.
	Shed int64 `json:"shed"`
	// Unsnapped and TrackEnds are among the queued keys, and wait for the lag to recover.
	Unsnapped int64 `json:"unsnapped"`
	TrackEnds int64 `json:"track_ends"`
}

func (s *Pipeline) readBackpressure(ctx context.Context, p *pipeline.Pipeline) error {
	state := p.State
	b := Backpressure{Mode: p.Config.Backpressure.Mode, Shed: state.Shed}
	if state.Pressure != "" {
		b.Mode, b.Active, b.Since, b.Cause = state.Pressure, true, utc(state.PressureSince), state.PressureCause
	}
	if s.QueuedKeys > 0 {
		waiting, err := sqlc.New(p.DB).CountPutOff(ctx, state.ID)
		if err != nil {
			return err
		}
		b.Unsnapped, b.TrackEnds = waiting.Unsnapped, waiting.TrackEnds
	}
	if b != (Backpressure{Mode: config.Buffer}) {
		s.Backpressure = &b
	}
	return nil
}
