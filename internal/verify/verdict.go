package verify

import (
	"context"
	"slices"

	"github.com/georefresh/georefresh/internal/backlog"
	"github.com/georefresh/georefresh/internal/rollup"
	"github.com/georefresh/georefresh/sqlc"
)

// Verdict is what a verification has found.
type Verdict struct {
	Missing   int64 `json:"missing,omitempty"`
	Extra     int64 `json:"extra,omitempty"`
	Different int64 `json:"different,omitempty"`
	// InFlight and DeadLetters count the keys that differ for those reasons, which is no drift.
	InFlight    int64 `json:"in_flight,omitempty"`
	DeadLetters int64 `json:"dead_letters,omitempty"`
	// Shed counts the reports that backpressure has left out.
	Shed int64 `json:"shed,omitempty"`
	// ChecksumOff is set if somebody else has written to the target.
	ChecksumOff bool `json:"checksum_off,omitempty"`
	// Unexplained is set if that may have harmed rows which nothing else vouches for.
	Unexplained bool     `json:"unexplained,omitempty"`
	Warnings    []string `json:"warnings,omitempty"`
	// Rollups has an entry for each, whether it has drifted or not.
	Rollups []rollup.Drift `json:"rollups,omitempty"`
}

// Drifting reports whether there is anything to repair.
func (v Verdict) Drifting() bool {
	return v.Missing+v.Extra+v.Different > 0 || v.Unexplained || len(rollup.Drifting(v.Rollups)) > 0
}

// conclude lets the checksum decide on the doubtful suspects, counts them all, and records that.
func (v *Verification) conclude(ctx context.Context, repairing bool) (verdict Verdict, err error) {
	groups, err := v.q.TallySuspects(ctx, v.stored.ID)
	if err != nil {
		return verdict, err
	}
	var sure []int64
	var doubts, inDoubt int64
	for _, g := range groups {
		switch g.Standing {
		case drift:
			sure = append(sure, g.Surplus)
		case doubtful:
			doubts, inDoubt = doubts+g.Surplus, inDoubt+g.Keys
		}
	}
	verdict.ChecksumOff = v.stored.Surplus != 0
	settled := inFlight
	if !v.vouches() {
		settled = inherited
	}
	switch {
	case addsUp(sure, v.stored.Surplus):
	case addsUp(sure, v.stored.Surplus-doubts):
		settled = drift
	default:
		verdict.Unexplained = !v.vouches()
	}

	for _, g := range groups {
		if g.Standing == doubtful {
			g.Standing = settled
		}
		verdict.count(g)
	}
	if err := v.q.SettleDoubts(ctx, settled, v.stored.ID); err != nil {
		return verdict, err
	}
	// What somebody wrote has since been overwritten, and left only the running totals wrong.
	if verdict.ChecksumOff && !verdict.Drifting() && inDoubt == 0 {
		if err := backlog.Recount(ctx, v.Pipeline); err != nil {
			return verdict, err
		}
	}
	if verdict.Rollups, verdict.Warnings, err = v.CompareRollups(ctx); err != nil {
		return verdict, err
	}
	return verdict, v.q.SetVerdict(ctx, sqlc.SetVerdictParams{
		PipelineID: v.State.ID, Missing: verdict.Missing, Extra: verdict.Extra, Different: verdict.Different,
		Unexplained: verdict.Unexplained, Rollups: rollup.Drifting(verdict.Rollups), Drifting: verdict.Drifting(), Repairing: repairing,
	})
}

// addsUp reports whether some of the parts, or none, add up to the total. The parts are the
// three kinds of drift, and one that the capture has missed leaves the checksum as it is.
func addsUp(parts []int64, total int64) bool {
	sums := []int64{0}
	for _, part := range parts {
		for _, sum := range sums {
			sums = append(sums, sum+part)
		}
	}
	return slices.Contains(sums, total)
}

func (v *Verdict) count(g sqlc.TallySuspectsRow) {
	switch {
	case g.Standing == inFlight:
		v.InFlight += g.Keys
	case g.Standing == deadLetter:
		v.DeadLetters += g.Keys
	case g.Standing == wasShed:
		v.Shed += g.Keys
	case g.Standing != drift:
	case !g.InTarget:
		v.Missing += g.Keys
	case !g.InSource:
		v.Extra += g.Keys
	default:
		v.Different += g.Keys
	}
}
