// Package load takes the ranges of a first load from a table or an inbox in the
// target's own database straight to the target, within Apply's transaction.
//
// One statement writes the plainly good rows, and adds up their checksum. The others
// are staged as ever. Where anything else stands in the way, the range is declined
// as a whole, and then takes the way through Transform.
package load

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/apply"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/transform"
	"github.com/georefresh/georefresh/sqlc"
)

// Suits reports whether the pipeline's ranges may be loaded directly, as far as its settings tell.
// The source must be quick to give a range, since it is read under the pipeline's lock.
func Suits(p *pipeline.Pipeline) bool {
	return source.AsLocal(p.Source) != nil && p.Layout.SourceKind == "" && p.Layout.KeyUnique &&
		!apply.NeedsDelta(p.Config, p.Target, p.State)
}

// Possible reports whether the ranges of a plan can be loaded directly.
func Possible(ctx context.Context, p *pipeline.Pipeline, plan int64) (bool, error) {
	if !Suits(p) {
		return false, nil
	}
	// A letter is cleared through the delta.
	if letters, err := sqlc.New(p.DB).HasLettersBefore(ctx, p.State.ID, plan); err != nil || letters {
		return false, err
	}
	// Nothing looks a key up, so the target itself must refuse one that it has.
	target, err := pg.Inspect(ctx, p.DB, p.Layout.Target)
	return err == nil && target != nil && target.Kind == "r" && target.IsUnique(p.Layout.Key.Names()), err
}

// Stage makes an empty stage for a change of a plan. It returns the stage's
// number, and what Apply is to call once it has claimed that.
func Stage(ctx context.Context, p *pipeline.Pipeline, plan, change int64, selected source.Selection) (number int64, direct apply.Direct, err error) {
	job := transform.Job{
		Config: p.Config, Reader: p.Source, Target: p.Target, Selected: selected,
		Stage: sqlc.OpenStageParams{PipelineID: p.State.ID, BacklogID: plan, ChangeID: change, Definition: p.Hash},
	}
	err = pg.Write(ctx, p.DB, func(tx pgx.Tx) error {
		q := sqlc.New(tx)
		if number, err = q.OpenStage(ctx, job.Stage); err != nil {
			return err
		}
		_, err := q.SealStage(ctx, number, 0, nil)
		return err
	})
	return number, loader{Job: job, local: source.AsLocal(p.Source), stage: number}.write, err
}
