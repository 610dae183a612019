package verify

import (
	"context"
	"fmt"

	"github.com/georefresh/georefresh/internal/source"
)

// Confirm decides what each suspect is, once all ranges are compared, and records the verdict.
//
// A key has drifted if two reads find the same row in the source and another in
// the target, while no change to it is pending after either, and no batch has written it.
// If a repair is to follow, the channels are not told of the drift at once.
func (v *Verification) Confirm(ctx context.Context, repair bool) (Verdict, error) {
	var gap *source.GapError
	for _, again := range v.rereads() {
		if err := v.reread(ctx, again); err != nil {
			return Verdict{}, err
		}
		if open, err := v.q.HasOpenSuspects(ctx, v.stored.ID); err != nil {
			return Verdict{}, err
		} else if !open {
			break
		}
		err := premature(v.excusePending(ctx))
		if gap = source.AsGap(err); err != nil && gap == nil {
			return Verdict{}, err
		}
		if err := v.q.ExcuseSuspects(ctx, v.stored.ID, v.State.ID, v.State.LastBatch); err != nil {
			return Verdict{}, err
		}
		if err := v.excuseShed(ctx); err != nil {
			return Verdict{}, err
		}
	}
	now, err := v.Reload(ctx)
	if err == nil {
		_, err = Load(ctx, now, v.stored.ID) // after a new baseline, the suspects mean nothing
	}
	if err != nil {
		return Verdict{}, err
	}
	verdict, err := v.conclude(ctx, repair && !now.State.Paused)
	if gap != nil {
		verdict.Warnings = append(verdict.Warnings, fmt.Sprintf(
			"the capture is broken, so the target will go on drifting until `georefresh backfill %s`: %s", v.Config.Name, gap.Cause))
	}
	return verdict, err
}

// excusePending sets aside the suspects that the capture has yet to hand over.
func (v *Verification) excusePending(ctx context.Context) error {
	standing := inFlight
	if v.Capture.Rereads() {
		standing = doubtful
	}
	p, err := v.Reload(ctx)
	for err == nil {
		err = p.Capture.Peek(ctx, p.State.Checkpoint, p.Config.Batch, func(page source.Page) error {
			return v.q.MoveSuspects(ctx, standing, v.stored.ID, page.Keys)
		})
		if source.AsGap(err) == nil {
			return err
		}
		// A run may have moved the checkpoint meanwhile, and let the source forget the old one.
		gap, was := err, p.State.CheckpointVersion
		if p, err = v.Reload(ctx); err == nil && p.State.CheckpointVersion == was {
			return gap
		}
	}
	return err
}
