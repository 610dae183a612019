package activities

import (
	"context"
	"fmt"

	"github.com/georefresh/georefresh/internal/gate"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/preview"
	"github.com/georefresh/georefresh/sqlc"
)

// survey returns the means by which Apply looks beyond a batch that it holds.
func survey(p *pipeline.Pipeline) func(context.Context, sqlc.Backlog) *gate.Review {
	return func(ctx context.Context, held sqlc.Backlog) *gate.Review {
		review, err := preview.Survey(ctx, p, held)
		if err != nil {
			p.Log.Warn("the gates have seen only a part of the held change, so the rest may be held too", "error", err)
		}
		return review
	}
}

// gateWarnings logs a batch's warnings, and words them for the run's result.
func gateWarnings(p *pipeline.Pipeline, b sqlc.Batch) (warnings []string) {
	for _, w := range gate.WarningsOf(b) {
		p.Log.Warn("a gate warns", "batch", b.Number, "gate", w.Gate, "reason", w.Reason)
		warnings = append(warnings, fmt.Sprintf("batch %d: %s", b.Number, w))
	}
	return warnings
}
