package status

import (
	"context"
	"time"

	"github.com/georefresh/georefresh/sqlc"
)

// Retry is a step that has met a passing fault, and is tried again for as long as that lasts.
type Retry struct {
	Step     string    `json:"step"`
	Attempts int32     `json:"attempts"`
	Message  string    `json:"message"`
	Since    time.Time `json:"since"`
}

func (s *Pipeline) readRetries(ctx context.Context, q *sqlc.Queries, pipeline int32) error {
	retries, err := q.Retries(ctx, pipeline)
	for _, r := range retries {
		s.Retrying = append(s.Retrying, Retry{Step: r.Step, Attempts: r.Attempts, Message: r.Message, Since: r.Since.UTC()})
	}
	return err
}
