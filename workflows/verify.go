package workflows

import (
	"errors"

	"go.temporal.io/sdk/workflow"

	"github.com/georefresh/georefresh/activities"
)

// VerifyInput is the input of [Verify].
type VerifyInput struct {
	Pipeline string `json:"pipeline"`
	// Repair mends the drift, through ordinary batches.
	Repair bool `json:"repair,omitempty"`
	// Continued is for the workflow's own use.
	Continued *verification `json:"continued,omitempty"`
}

// VerifyResult is what [Verify] found. Counts are of keys.
type VerifyResult struct {
	Pipeline string `json:"pipeline"`
	// Verification is the number under which the state schema has all the keys.
	Verification int64 `json:"verification"`

	// Missing keys have an active row only in the source, and Extra ones only in the target.
	Missing   int64 `json:"missing"`
	Extra     int64 `json:"extra"`
	Different int64 `json:"different"`
	// Keys names the first of those, up to 100.
	Keys []DriftedKey `json:"keys"`
	// InFlight and DeadLetters count the keys that differ for those reasons, which is no drift.
	InFlight    int64 `json:"in_flight"`
	DeadLetters int64 `json:"dead_letters"`
	// Shed counts the reports that backpressure has left out, which is no drift either.
	Shed int64 `json:"shed,omitempty"`
	// ChecksumOff is set if the target's checksum was not the running one: somebody else has written to it.
	ChecksumOff bool `json:"checksum_off"`
	// Unexplained is set if no key accounts for that, where the source cannot vouch for every row.
	Unexplained bool `json:"unexplained"`
	// Rollups has an entry for each of the pipeline's, whether it has drifted or not.
	Rollups []VerifiedRollup `json:"rollups,omitempty"`
	// Drifting is set if the run leaves drift unmended.
	Drifting bool `json:"drifting"`
	// Repair is what the repair did, if there was one.
	Repair *Result `json:"repair,omitempty"`

	RowsCompared int64 `json:"rows_compared"`
	// Of all Ranges, only those in RangesOpened had different hashes, and were compared key by key.
	Ranges               int64    `json:"ranges"`
	RangesOpened         int64    `json:"ranges_opened"`
	ProcessingDurationMS int64    `json:"processing_duration_ms"`
	Warnings             []string `json:"warnings,omitempty"`
}

// DriftedKey is a key whose rows differ.
type DriftedKey struct {
	// Key is a string, or a list of them for a key of several columns.
	Key any `json:"key"`
	// Drift is missing, extra or different.
	Drift string `json:"drift"`
}

// VerifiedRollup is how a rollup differs from a fresh GROUP BY of the target. Counts are of groups.
type VerifiedRollup struct {
	Table     string `json:"table"`
	Groups    int64  `json:"groups"`
	Missing   int64  `json:"missing"`
	Extra     int64  `json:"extra"`
	Different int64  `json:"different"`
	// Unsound is set if its working state is wrong, or its table, a column or an index is gone.
	Unsound bool `json:"unsound"`
}

// verification is what Verify carries over a continue-as-new.
type verification struct {
	Run       state        `json:"run"` // its Result is the repair's
	Found     VerifyResult `json:"found"`
	Parallel  int          `json:"parallel"`
	Compared  int64        `json:"compared"` // the ranges up to this one
	Confirmed bool         `json:"confirmed,omitempty"`
}

type verifier struct {
	*run
	verification
}

// Verify compares a pipeline's source, after its transform, with its target.
// Drift is a result, and does not fail the run. Refreshes go on meanwhile.
func Verify(ctx workflow.Context, in VerifyInput) (VerifyResult, error) {
	v := &verifier{}
	if in.Continued != nil {
		v.verification = *in.Continued
	}
	var err error
	if v.run, err = open(ctx, &v.Run, in.Pipeline, in.Continued == nil); err != nil {
		return VerifyResult{}, err
	}
	err = v.find(ctx, in.Repair)
	if err == nil && in.Repair && v.Found.Drifting {
		err = v.repair(ctx)
	}
	if errors.Is(err, errHistoryFull) {
		v.Run, in.Continued = *v.handOver(ctx), &v.verification
		return VerifyResult{}, workflow.NewContinueAsNewError(ctx, Verify, in)
	} else if err != nil {
		return VerifyResult{}, cause(err)
	}
	v.Found.ProcessingDurationMS = workflow.Now(ctx).Sub(v.Began).Milliseconds()
	v.report(ctx, "done")
	return v.Found, nil
}

func (v *verifier) input() activities.VerifyInput {
	return activities.VerifyInput{Ref: v.Ref, Verification: v.Found.Verification}
}

// find takes the verification from wherever it is to its verdict.
func (v *verifier) find(ctx workflow.Context, repair bool) error {
	if v.Found.Verification == 0 {
		v.report(ctx, "planning key ranges")
		plan, err := call[activities.PlanVerifyResult](ctx, long, steps.PlanVerify, v.Ref)
		if err != nil {
			return err
		}
		v.Ref.UID, v.Parallel, v.Progress.Total = plan.UID, plan.Parallel, plan.Rows
		v.Found = VerifyResult{Pipeline: v.Ref.Pipeline, Verification: plan.Verification, Ranges: plan.Ranges, Keys: []DriftedKey{}}
	}
	if err := v.compareRanges(ctx); err != nil || v.Confirmed {
		return err
	}

	v.report(ctx, "reading the keys that differed again")
	in := v.input()
	in.Repair = repair
	confirmed, err := call[activities.ConfirmDriftResult](ctx, long, steps.ConfirmDrift, in)
	found, verdict := &v.Found, confirmed.Verdict
	found.Missing, found.Extra, found.Different = verdict.Missing, verdict.Extra, verdict.Different
	found.InFlight, found.DeadLetters, found.Warnings = verdict.InFlight, verdict.DeadLetters, verdict.Warnings
	found.Shed = verdict.Shed
	found.ChecksumOff, found.Unexplained, found.Drifting = verdict.ChecksumOff, verdict.Unexplained, verdict.Drifting()
	for _, key := range confirmed.Keys {
		found.Keys = append(found.Keys, DriftedKey(key))
	}
	for _, rollup := range verdict.Rollups {
		found.Rollups = append(found.Rollups, VerifiedRollup(rollup))
	}
	v.Confirmed, v.Progress.Done, v.Progress.Total = true, 0, 0
	return err
}

func (v *verifier) compareRanges(ctx workflow.Context) (failure error) {
	running, ranges := 0, workflow.NewSelector(ctx)
	done := func(step workflow.Future) {
		var compared activities.CompareRangeResult
		if err := step.Get(ctx, &compared); failure == nil {
			failure = err
		}
		if running--; compared.Opened {
			v.Found.RangesOpened++
		}
		v.Found.RowsCompared += compared.Rows
		v.Progress.Done = v.Found.RowsCompared
	}
	for ; ; ranges.Select(ctx) {
		for v.Compared < v.Found.Ranges && running < v.Parallel && failure == nil && !historyIsFull(ctx) {
			in := v.input()
			v.Compared++
			in.Range = v.Compared
			ranges.AddFuture(start(ctx, ordinary, steps.CompareRange, in), done)
			running++
		}
		switch {
		case running > 0:
			v.report(ctx, "comparing key ranges")
		case failure == nil && v.Compared < v.Found.Ranges:
			return errHistoryFull
		default:
			return failure
		}
	}
}

// repair is a backfill of the keys that have drifted.
func (v *verifier) repair(ctx workflow.Context) (err error) {
	if !v.OnlyBaseline {
		v.report(ctx, "planning the repair")
		in := v.input()
		in.Deletes = v.Found.Extra
		planned, err := call[activities.PlanBackfillResult](ctx, long, steps.PlanRepair, in)
		if err != nil {
			return err
		}
		// Should a baseline overtake the plan, that mends everything.
		v.Plan, v.Result.Paused, v.OnlyBaseline = planned.Plan, planned.Plan == 0, true
	}
	if err = v.backfill(ctx, BackfillInput{}); err == nil {
		err = v.catchUp(ctx) // on the keys that were put off
	}
	if errors.Is(err, errHistoryFull) {
		return err
	}
	v.aside = true
	repaired, err := v.end(ctx, err)
	if v.Found.Repair = &repaired; err != nil || repaired.Paused {
		return err
	}
	if v.Plan == 0 { // it was dropped, and nothing tells whether by a baseline or by a hold
		v.Found.Warnings = append(v.Found.Warnings, "the repair was cut short, as by a hold or a new baseline; verify again to see what is left")
		return nil
	}
	v.Found.Drifting = false
	return start(ctx, ordinary, steps.FinishRepair, v.Ref).Get(ctx, nil)
}
