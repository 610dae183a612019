package status

import (
	"context"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

// NewColumn is a column that the source has gained, and that is not copied yet.
type NewColumn struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Approved is set where the next refresh adds it. Otherwise it waits for a decision.
	Approved bool `json:"approved"`
}

// readColumns fills in the source's new columns. If the source does not answer, the lag says so.
func (s *Pipeline) readColumns(ctx context.Context, p *pipeline.Pipeline) {
	if p.Layout.Provisional {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, lagTimeout)
	defer cancel()
	growth, err := p.Growth(ctx)
	if err != nil {
		return
	}
	for _, c := range growth.New {
		if c.Decision == sqlc.Reject {
			s.RejectedColumns = append(s.RejectedColumns, c.Name)
		} else {
			s.NewColumns = append(s.NewColumns, NewColumn{Name: c.Name, Type: c.Type, Approved: c.Decision == sqlc.Approve})
		}
	}
}
