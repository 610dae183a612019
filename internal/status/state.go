package status

import (
	"context"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

// readState fills in what the state schema knows, beyond the pipeline's own row.
func (s *Pipeline) readState(ctx context.Context, p *pipeline.Pipeline) (err error) {
	q, id := sqlc.New(p.DB), p.State.ID
	if p.State.Failure != nil && p.State.FailedAt != nil {
		s.Failure = &Failure{Message: *p.State.Failure, At: p.State.FailedAt.UTC()}
	}
	if until := p.State.FollowedUntil; until != nil {
		now, err := q.Clock(ctx)
		if err != nil {
			return err
		}
		s.Following = until.After(now)
	}
	if s.DeadLetters, err = q.CountLetters(ctx, id); err != nil {
		return err
	}
	if s.QueuedKeys, err = q.CountQueued(ctx, id); err != nil {
		return err
	}
	if err := s.readBackpressure(ctx, p); err != nil {
		return err
	}
	if err := s.readPartitions(ctx, p); err != nil {
		return err
	}
	if s.Verification, err = lastVerification(ctx, q, id); err != nil {
		return err
	}
	if s.Maintenance, err = lastMaintenance(ctx, q, id); err != nil {
		return err
	}

	if err := s.readRetries(ctx, q, id); err != nil {
		return err
	}

	latest, err := q.LatestBatches(ctx, id, 1)
	if err != nil {
		return err
	}
	for _, b := range latest {
		s.LastBatch, s.LastBatchAt = b.Number, utc(&b.AppliedAt)
	}

	return s.readHolds(ctx, q, id)
}
