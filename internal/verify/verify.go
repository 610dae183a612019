// Package verify compares a source, after its transform, with its target.
//
// [Plan] cuts both into key ranges. [Verification.Compare] hashes one range on
// each side, and only where the hashes differ looks at its keys, which become
// suspects. [Verification.Confirm] then reads the suspects again, and tells drift
// from dead letters and from changes that are on their way.
//
// It writes nothing to the source or the target, and takes no lock.
package verify

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
)

// The standings of a suspect.
const (
	drift = "drift"
	// doubtful is for a key that looks the same whether it has drifted or not, unless the checksum tells.
	doubtful   = "doubtful"
	inFlight   = "in flight"
	deadLetter = "dead letter"
	// inherited is for a row that the target had before a source of changes began.
	inherited = "inherited"
)

// PrematureError says that the target is not meant to equal its source just now.
type PrematureError struct{ Reason string }

func (e *PrematureError) Error() string { return e.Reason }

func baselineDue(reason string) error {
	return &PrematureError{"its whole source is yet to be read, because " + reason}
}

// premature turns a gap that makes a baseline due into a [*PrematureError].
func premature(err error) error {
	if gap := source.AsGap(err); gap != nil && gap.Routine {
		return baselineDue(gap.Cause)
	}
	return err
}

// Verification is one comparison under way.
type Verification struct {
	*pipeline.Pipeline
	stored sqlc.Verification
	q      *sqlc.Queries
}

// Load takes up a verification that [Plan] has opened.
func Load(ctx context.Context, p *pipeline.Pipeline, id int64) (*Verification, error) {
	q := sqlc.New(p.DB)
	stored, err := q.VerificationByID(ctx, id)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return nil, &PrematureError{"too many later verifications of it have begun meanwhile"}
	case err != nil:
		return nil, err
	case stored.Generation != p.State.Generation:
		return nil, &PrematureError{"a new baseline fell due meanwhile"}
	}
	return &Verification{Pipeline: p, stored: stored, q: q}, nil
}
