package status

import (
	"context"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

// Partitions is how a partitioned target stands.
type Partitions struct {
	Count int64 `json:"count"`
	// LateArrivals leaves out those that were dropped.
	LateArrivals int64 `json:"late_arrivals"`
}

func (s *Pipeline) readPartitions(ctx context.Context, p *pipeline.Pipeline) (err error) {
	if !p.Defined() || !p.Target.Partitioned() {
		return nil
	}
	s.Partitions = &Partitions{}
	if s.Partitions.Count, err = p.Target.CountPartitions(ctx, p.DB); err != nil {
		return err
	}
	s.Partitions.LateArrivals, err = sqlc.New(p.DB).CountArrivals(ctx, p.State.ID)
	return err
}
