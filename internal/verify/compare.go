package verify

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/target"
)

// Compared is what became of a range.
type Compared struct {
	// Rows counts the active rows that the source has in it.
	Rows int64
	// Opened is set if its hashes differed, so that its keys were compared.
	Opened bool
}

// Compare compares one range, and notes its suspects. Ranges can be compared side by side.
func (v *Verification) Compare(ctx context.Context, number int64) (c Compared, err error) {
	r, err := v.q.VerificationRange(ctx, v.stored.ID, number)
	if err != nil {
		return c, err
	}
	selected, span := source.Selection{After: r.SourceAfter, Last: r.SourceLast}, target.Span{After: r.TargetAfter, Last: r.TargetLast}
	if selected.Last == nil {
		selected.Keys = []string{}
	}
	var rows []twins
	err = v.transformed(ctx, selected, false, func(tx pgx.Tx) error {
		want, complete, err := digestOfSource(ctx, tx)
		if err != nil {
			return err
		}
		have, err := v.Target.Digest(ctx, tx, span)
		if c = (Compared{Rows: want.Rows, Opened: have != want || !complete}); err == nil && c.Opened {
			rows, err = v.twins(ctx, tx)
		}
		return err
	})
	if err != nil || !c.Opened {
		return c, err
	}

	var differing, slow []string
	met := make(map[string]bool, len(rows))
	for _, row := range rows {
		if met[row.Key] = true; row.Kind == kindSlow {
			slow = append(slow, row.Key)
		} else if row.differ() {
			differing = append(differing, row.Key)
		}
	}
	c.Rows += int64(len(slow))
	if err := v.q.AddSuspects(ctx, v.stored.ID, true, slow); err != nil {
		return c, err
	}
	if err := v.q.AddSuspects(ctx, v.stored.ID, false, differing); err != nil {
		return c, err
	}
	return c, premature(v.sweep(ctx, span, met))
}

// sweep notes the target's keys in a span that the source lacks. It asks for them
// by name, since the source may have them in another of its ranges.
func (v *Verification) sweep(ctx context.Context, span target.Span, met map[string]bool) error {
	// Under append those are the rows that the source has forgotten, of which there may be any number.
	for limit, more := v.Config.Batch.Rows, !v.Config.Target.Appends(); more; {
		var keys []string
		err := pg.Read(ctx, v.DB, func(tx pgx.Tx) (err error) {
			keys, err = v.Target.KeysIn(ctx, tx, span, limit)
			return err
		})
		if err != nil {
			return err
		}
		if more = len(keys) == limit; more {
			span.After = new(keys[limit-1])
		}
		keys = slices.DeleteFunc(keys, func(key string) bool { return met[key] })
		// Once the checksum is off, the keys that a partial source has never mentioned are suspects too.
		if len(keys) > 0 && (!v.Config.Source.Partial() || v.stored.Surplus == 0) {
			if keys, err = v.Source.Missing(ctx, keys, source.Filter{}); err != nil {
				return err
			}
		}
		if err := v.q.AddSuspects(ctx, v.stored.ID, false, keys); err != nil {
			return err
		}
	}
	return nil
}
