package verify

import (
	"context"

	"github.com/georefresh/georefresh/internal/backlog"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/sqlc"
)

// Finding is a key that has drifted.
type Finding struct {
	// Key is as [pg.ShowKey] gives it.
	Key any `json:"key"`
	// Drift is missing, extra or different.
	Drift string `json:"drift"`
}

// Findings returns the first keys that a confirmed verification has found to drift.
func Findings(ctx context.Context, db sqlc.DBTX, id, most int64) ([]Finding, error) {
	rows, err := sqlc.New(db).DriftingKeys(ctx, id, most)
	findings := make([]Finding, len(rows))
	for i, row := range rows {
		findings[i] = Finding{Key: pg.ShowKey(row.Key), Drift: "different"}
		if !row.InTarget {
			findings[i].Drift = "missing"
		} else if !row.InSource {
			findings[i].Drift = "extra"
		}
	}
	return findings, err
}

// PlanRepair makes a backlog of the keys that have drifted, and returns its number.
func (v *Verification) PlanRepair(ctx context.Context, deletes int64) (int64, error) {
	return backlog.Repair(ctx, v.Pipeline, deletes, func(add func(keys []string) error) error {
		return v.eachPage(ctx, []string{drift}, func(page []sqlc.Suspect, _ bool) error { return add(keysOf(page)) })
	})
}
