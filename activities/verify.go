package activities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/georefresh/georefresh/internal/backlog"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/verify"
	"github.com/georefresh/georefresh/sqlc"
)

// PlanVerifyResult is the result of PlanVerify.
type PlanVerifyResult struct {
	UID          string `json:"uid"`
	Verification int64  `json:"verification"`
	// Ranges may be compared side by side, Parallel at a time.
	Ranges   int64 `json:"ranges"`
	Parallel int   `json:"parallel"`
	Rows     int64 `json:"rows"`
}

// PlanVerify cuts source and target into key ranges. Unlike Prepare, it sets nothing up and adopts no edit.
func (a *Activities) PlanVerify(ctx context.Context, in Ref) (PlanVerifyResult, error) {
	return guard(ctx, a, in.Pipeline, func() (PlanVerifyResult, error) {
		p, err := a.runtime.Resume(ctx, in.Pipeline)
		if errors.Is(err, pipeline.ErrNoState) {
			err = &verify.PrematureError{Reason: pipeline.ErrNoState.Error()}
		}
		if err != nil {
			return PlanVerifyResult{}, explainPremature(in, err)
		}
		plan, err := verify.Plan(ctx, p)
		return PlanVerifyResult{
			UID: p.State.UID, Verification: plan.ID, Ranges: plan.Ranges, Rows: plan.Rows, Parallel: p.Config.Backfill.Parallel,
		}, explainPremature(in, err)
	})
}

// VerifyInput is the input of a verification's other steps.
type VerifyInput struct {
	Ref
	Verification int64 `json:"verification"`
	// Range is for CompareRange, Repair for ConfirmDrift, and Deletes for PlanRepair.
	Range   int64 `json:"range,omitempty"`
	Repair  bool  `json:"repair,omitempty"`
	Deletes int64 `json:"deletes,omitempty"`
}

// CompareRangeResult is the result of CompareRange.
type CompareRangeResult struct {
	Rows   int64 `json:"rows"`
	Opened bool  `json:"opened,omitempty"`
}

// CompareRange hashes one key range on both sides, and compares its keys if the hashes differ.
func (a *Activities) CompareRange(ctx context.Context, in VerifyInput) (CompareRangeResult, error) {
	return verifying(ctx, a, in, func(v *verify.Verification) (CompareRangeResult, error) {
		compared, err := v.Compare(ctx, in.Range)
		return CompareRangeResult(compared), err
	})
}

// ConfirmDriftResult is the result of ConfirmDrift.
type ConfirmDriftResult struct {
	Verdict verify.Verdict   `json:"verdict"`
	Keys    []verify.Finding `json:"keys,omitempty"`
}

// A history gets only a sample of the keys. The state schema has them all.
const (
	sampleKeys  = 100
	sampleBytes = 16 << 10
)

// ConfirmDrift reads the keys that differed again, and records which have drifted.
func (a *Activities) ConfirmDrift(ctx context.Context, in VerifyInput) (ConfirmDriftResult, error) {
	return verifying(ctx, a, in, func(v *verify.Verification) (result ConfirmDriftResult, err error) {
		if result.Verdict, err = v.Confirm(ctx, in.Repair); err != nil {
			return result, err
		}
		if in.Repair && !result.Verdict.Drifting() {
			if err := backlog.RepairNothing(ctx, v.Pipeline); err != nil {
				return result, err
			}
		}
		v.Log.Info("verified", "missing", result.Verdict.Missing, "extra", result.Verdict.Extra, "different", result.Verdict.Different,
			"in_flight", result.Verdict.InFlight, "checksum_off", result.Verdict.ChecksumOff)
		found, err := verify.Findings(ctx, v.DB, in.Verification, sampleKeys)
		for size := 0; len(result.Keys) < len(found); result.Keys = found[:len(result.Keys)+1] {
			text, _ := json.Marshal(found[len(result.Keys)])
			if size += len(text); size > sampleBytes {
				break
			}
		}
		return result, err
	})
}

// PlanRepair plans a backfill of the keys that have drifted. It plans nothing while the pipeline is paused.
func (a *Activities) PlanRepair(ctx context.Context, in VerifyInput) (PlanBackfillResult, error) {
	return verifying(ctx, a, in, func(v *verify.Verification) (result PlanBackfillResult, err error) {
		if !v.State.Paused {
			result.Plan, err = v.PlanRepair(ctx, in.Deletes)
		}
		return result, err
	})
}

// FinishRepair records that the drift is mended.
func (a *Activities) FinishRepair(ctx context.Context, in Ref) (struct{}, error) {
	return step(ctx, a, in, func(p *pipeline.Pipeline) (struct{}, error) {
		return struct{}{}, sqlc.New(p.DB).SetDrifting(ctx, p.State.ID, false)
	})
}

// verifying is step for work on a verification.
func verifying[R any](ctx context.Context, a *Activities, in VerifyInput, work func(*verify.Verification) (R, error)) (R, error) {
	return step(ctx, a, in.Ref, func(p *pipeline.Pipeline) (result R, err error) {
		v, err := verify.Load(ctx, p, in.Verification)
		if err == nil {
			result, err = work(v)
		}
		return result, explainPremature(in.Ref, err)
	})
}

// isPremature reports whether err ends a verification without being a failure of the pipeline.
func isPremature(err error) bool {
	_, is := errors.AsType[*verify.PrematureError](err)
	return is
}

func explainPremature(ref Ref, err error) error {
	if !isPremature(err) {
		return err
	}
	return fault.Permanentf(fmt.Sprintf("run `georefresh refresh %s`, and verify again", ref.Pipeline), "%s cannot be verified now: %w", ref.Pipeline, err)
}
