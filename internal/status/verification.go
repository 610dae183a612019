package status

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/sqlc"
)

// Verification is what the latest verify found.
type Verification struct {
	At        time.Time `json:"at"`
	Missing   int64     `json:"missing"`
	Extra     int64     `json:"extra"`
	Different int64     `json:"different"`
	// Unexplained is set if the target's checksum is off, and no key accounts for that.
	Unexplained bool `json:"unexplained"`
	// Rollups names those that had drifted.
	Rollups []string `json:"rollups,omitempty"`
	// Drifting is set if it left any of that unmended.
	Drifting bool `json:"drifting"`
}

func lastVerification(ctx context.Context, q *sqlc.Queries, pipeline int32) (*Verification, error) {
	v, err := q.VerdictOf(ctx, pipeline)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	return &Verification{
		At: v.VerifiedAt.UTC(), Missing: v.Missing, Extra: v.Extra, Different: v.Different, Unexplained: v.Unexplained, Drifting: v.Drifting,
		Rollups: v.Rollups,
	}, err
}
