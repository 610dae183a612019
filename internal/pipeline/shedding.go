package pipeline

import (
	"context"

	"github.com/georefresh/georefresh/internal/config"
)

// declaresShedding is false also while there are no columns to judge it by.
func (p *Pipeline) declaresShedding() bool {
	return p.Config.Backpressure.Mode == config.Shed && p.Config.Target.TimeColumn != "" && !p.Layout.Provisional
}

// CheckShedding refuses a backpressure.track that does not suit the target.
func (p *Pipeline) CheckShedding() (err error) {
	if p.declaresShedding() {
		_, err = p.Target.Tracks(p.Config.Backpressure.Track)
	}
	return err
}

func (p *Pipeline) sheddingRisks(ctx context.Context) ([]string, error) {
	if !p.declaresShedding() {
		return nil, nil
	}
	tracks, err := p.Target.Tracks(p.Config.Backpressure.Track)
	if err != nil {
		return nil, err
	}
	return tracks.Risks(ctx, p.DB)
}
