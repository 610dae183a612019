package verify

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/backlog"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
)

// kept is how many earlier verifications a new one leaves in the state schema.
const kept = 3

// Planned is a verification, cut into ranges that are numbered from 1.
type Planned struct {
	ID, Ranges int64
	// Rows counts the source's rows.
	Rows int64
}

// Plan opens a verification.
func Plan(ctx context.Context, p *pipeline.Pipeline) (plan Planned, err error) {
	if err := check(ctx, p); err != nil {
		return plan, err
	}
	var ends []string
	err = p.Source.Ranges(ctx, source.Filter{}, p.Config.Batch, func(s source.Selection, rows int) error {
		if plan.Rows += int64(rows); s.Last != nil { // the others are keys with a NULL, and so dead letters
			ends = append(ends, *s.Last)
		}
		return nil
	})
	if err != nil {
		return plan, premature(err)
	}

	open := sqlc.OpenVerificationParams{PipelineID: p.State.ID, Generation: p.State.Generation, Kept: kept}
	var sorted []string
	err = pg.Read(ctx, p.DB, func(tx pgx.Tx) error {
		if err := pg.ExecAll(ctx, tx, p.Target.Steady()); err != nil {
			return err
		}
		state, err := sqlc.New(tx).PipelineByID(ctx, p.State.ID)
		if err != nil {
			return err
		}
		totals, err := p.Target.Scan(ctx, tx, false)
		if open.Surplus = totals.Checksum - state.Checksum; err == nil {
			sorted, err = p.Target.Sort(ctx, tx, ends)
		}
		return err
	})
	if err != nil {
		return plan, fmt.Errorf("reading the target %s: %w", p.Layout.Target, err)
	}

	return plan, pg.Write(ctx, p.DB, func(tx pgx.Tx) (err error) {
		q := sqlc.New(tx)
		if plan.ID, err = q.OpenVerification(ctx, open); err != nil {
			return err
		}
		for _, r := range pair(ends, sorted) {
			plan.Ranges++
			r.VerificationID, r.Number = plan.ID, plan.Ranges
			if err := q.AddVerificationRange(ctx, r); err != nil {
				return err
			}
		}
		return nil
	})
}

// check says why there can be no verification, in the words that a refresh would use.
func check(ctx context.Context, p *pipeline.Pipeline) error {
	if p.State.Baseline != sqlc.BaselineDone {
		return baselineDue(p.State.BaselineReason)
	}
	growth, err := p.Growth(ctx)
	if err != nil {
		return err
	} else if growth.Drift != nil {
		return growth.Drift
	}
	// A broken capture is a good reason to verify, so long as the source can be read.
	err = premature(p.Capture.Verify(ctx, p.State.Checkpoint))
	if source.AsGap(err) != nil && !fault.IsPermanent(p.Source.Probe(ctx, source.Filter{})) {
		return nil
	}
	return backlog.ExplainGap(p, err)
}

// pair makes ranges of their ends, given in the source's order and in the target's.
// If the orders differ, so do the hashes, but each row of either side is still in one range.
func pair(source, target []string) []sqlc.AddVerificationRangeParams {
	end := func(ends []string, i int) *string {
		if i < 0 || len(ends) == 0 {
			return nil
		}
		return &ends[min(i, len(ends)-1)] // the target has fewer if it could not place some
	}
	ranges := make([]sqlc.AddVerificationRangeParams, max(len(source), 1))
	for i := range ranges {
		ranges[i] = sqlc.AddVerificationRangeParams{
			SourceAfter: end(source, i-1), SourceLast: end(source, i), TargetAfter: end(target, i-1), TargetLast: end(target, i),
		}
	}
	ranges[len(ranges)-1].TargetLast = nil
	return ranges
}
