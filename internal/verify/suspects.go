package verify

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
)

// reread compares the suspects afresh, and drops those that no longer differ.
// The second time, one whose source has changed since the first is in flight.
func (v *Verification) reread(ctx context.Context, again bool) error {
	return v.eachPage(ctx, []string{drift, doubtful}, func(page []sqlc.Suspect, slow bool) error {
		rows, err := v.read(ctx, keysOf(page), slow)
		if err != nil {
			return err
		}
		var equal, moving, absent []string
		restated := sqlc.RestateSuspectsParams{VerificationID: v.stored.ID}
		for _, suspect := range page {
			// The source may spell a key otherwise by now. It then has a row, which its own range has compared.
			row, met := rows[suspect.Key]
			switch {
			case row.Kind == kindSlow:
				moving = append(moving, suspect.Key)
			case !met || !row.differ():
				equal = append(equal, suspect.Key)
			case again && row.Source != orZero(suspect.SourceHash):
				moving = append(moving, suspect.Key)
			default:
				restated.Keys = append(restated.Keys, row.Key)
				restated.SourceHashes, restated.TargetHashes = append(restated.SourceHashes, row.Source), append(restated.TargetHashes, row.Target)
				if row.Source == 0 {
					absent = append(absent, row.Key)
				}
			}
		}
		if err := v.q.DropSuspects(ctx, v.stored.ID, equal); err != nil {
			return err
		}
		if err := v.q.RestateSuspects(ctx, restated); err != nil {
			return err
		}
		if err := v.q.MoveSuspects(ctx, inFlight, v.stored.ID, moving); err != nil {
			return err
		}
		if err := v.doubtAppended(ctx, restated); err != nil {
			return err
		}
		return v.doubtUnmentioned(ctx, absent)
	})
}

// read returns what both sides have for some keys.
func (v *Verification) read(ctx context.Context, keys []string, slow bool) (map[string]twins, error) {
	all := make(map[string]twins, len(keys))
	for len(keys) > 0 {
		var rows []twins
		err := v.transformed(ctx, source.Selection{Keys: keys}, slow, func(tx pgx.Tx) (err error) {
			rows, err = v.twins(ctx, tx)
			return err
		})
		if err != nil {
			return nil, err
		}
		keys = nil
		for _, row := range rows {
			if all[row.Key] = row; slow && row.Kind == kindSlow { // its time ran out before this one
				keys = append(keys, row.Key)
			}
		}
	}
	return all, nil
}

// doubtUnmentioned finds, among keys with no row in a partial source, those that it has not deleted either.
func (v *Verification) doubtUnmentioned(ctx context.Context, absent []string) error {
	if !v.Config.Source.Partial() || len(absent) == 0 {
		return nil
	}
	deleted, err := v.Source.Missing(ctx, absent, source.Filter{})
	if err != nil {
		return err
	}
	slices.Sort(deleted)
	return v.q.MoveSuspects(ctx, doubtful, v.stored.ID, slices.DeleteFunc(absent, func(key string) bool {
		_, found := slices.BinarySearch(deleted, key)
		return found
	}))
}

func orZero(hash *int64) int64 {
	if hash == nil {
		return 0
	}
	return *hash
}

// eachPage passes on the suspects of some standings, as many at a time as fit a batch.
func (v *Verification) eachPage(ctx context.Context, standings []string, each func(page []sqlc.Suspect, slow bool) error) error {
	for _, slow := range []bool{false, true} {
		at := sqlc.SuspectsParams{VerificationID: v.stored.ID, After: []byte{}, Slow: slow, Standings: standings, Most: int32(v.Config.Batch.Rows)}
		if slow {
			at.Most = min(at.Most, slowKeys)
		}
		for {
			page, err := v.q.Suspects(ctx, at)
			if err != nil {
				return err
			} else if len(page) == 0 {
				break
			}
			n, err := v.Source.Fit(ctx, keysOf(page), v.Config.Batch.Bytes)
			if err == nil {
				err = each(page[:n], slow)
			}
			if err != nil {
				return premature(err)
			}
			at.After = page[n-1].KeyHash
		}
	}
	return nil
}

// slowKeys is the most keys to take through the slow path at once.
const slowKeys = 100

func keysOf(suspects []sqlc.Suspect) []string {
	keys := make([]string, len(suspects))
	for i, s := range suspects {
		keys[i] = s.Key
	}
	return keys
}
