package rollup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/sqlc"
)

// Upheaval says what has been done to the target in this transaction, other than by a batch.
type Upheaval int

// The target is as it was; or its layout may be another; or its rows may be others too.
const (
	Untouched Upheaval = iota
	Redefined
	Rewritten
)

// tending is one run of [Keeper.Tend].
type tending struct {
	Keeper
	offer    Offer
	upheaval Upheaval
	mending  bool // each rollup that is tended has drifted
	notes    []string
	// tables is the work on the user's tables. It comes last, so that no reader waits for a fill.
	tables []func() error
}

// Tend does all that no batch does. It adopts an edit, fills a new rollup, puts back what has been
// dropped, and follows the regions. It returns what the user should be told.
func (k Keeper) Tend(ctx context.Context, offer Offer, upheaval Upheaval) (notes []string, err error) {
	t := &tending{Keeper: k, offer: offer, upheaval: upheaval}
	wanted, standing, err := offer.Judge(k.Pipeline)
	if err == nil && standing == Edit {
		err = k.adopt(ctx, offer)
	} else if standing == Older {
		t.notef("the worker's file is older than the rollups in force, which stay; update it, or save it again to go back to it")
	}
	if err != nil {
		return nil, err
	}
	fate := "has left the configuration, and is no longer kept; its table stays until you drop it"
	if k.Target.Layout.Provisional {
		wanted, fate = nil, "is not kept until the source's first rows bring its columns; its table stays as it is"
	}
	kept, err := Load(ctx, k.Tx, k.Pipeline)
	if err != nil {
		return nil, err
	}
	var seen []config.Table
	for _, settings := range wanted {
		table, err := k.resolve(ctx, settings.Table)
		if err != nil {
			return nil, err
		} else if slices.Contains(seen, table) {
			return nil, fault.Permanentf("give each its own table", "two rollups are in %s", table)
		}
		seen = append(seen, table)
		if err := t.tend(ctx, settings, Find(kept, table)); err != nil {
			return nil, err
		}
	}
	for _, r := range kept {
		if !slices.Contains(seen, r.Table) {
			t.notef("the rollup %s %s", r.Table, fate)
			t.tables = append(t.tables, func() error { return k.forget(ctx, r) })
		}
	}
	return t.notes, t.finish(ctx)
}

func (t *tending) finish(ctx context.Context) error {
	for _, work := range t.tables {
		if err := work(); err != nil {
			return err
		}
	}
	if len(t.tables) == 0 && !t.Pipeline.HasLayers {
		return nil
	}
	return t.tendLayers(ctx)
}

// Find returns the rollup in a table, or nil.
func Find(rollups []*Rollup, table config.Table) *Rollup {
	if i := slices.IndexFunc(rollups, func(r *Rollup) bool { return r.Table == table }); i >= 0 {
		return rollups[i]
	}
	return nil
}

func (t *tending) notef(format string, args ...any) {
	t.notes = append(t.notes, fmt.Sprintf(format, args...))
}

// tend sees to one rollup. earlier is what is kept in its table so far, or nil.
func (t *tending) tend(ctx context.Context, settings config.Rollup, earlier *Rollup) (err error) {
	r, sound := earlier, false
	if earlier != nil && sameJSON(earlier.Settings, settings) {
		if sound, err = t.hasLedgers(ctx, r); err == nil && sound && settings.Regions != nil {
			sound, err = t.tendRegions(ctx, r)
		}
		if err != nil {
			return err
		}
	}
	if !sound || t.upheaval != Untouched {
		planned, err := t.Plan(ctx, settings)
		if missing, is := errors.AsType[*MissingRegionsError](err); is && earlier == nil && t.offer.Awaited(missing.Table) {
			t.notef("the rollup %s waits for its regions %s, which a pipeline is yet to make", settings.Table, missing.Table)
			return nil
		} else if err != nil {
			return err
		}
		if sound = sound && planned.Equal(earlier); !sound {
			r = planned
		}
	}
	setup, err := t.Setup(ctx, r, earlier)
	if err != nil {
		return err
	}
	recount := !sound || r.miscounted || t.mending || t.upheaval == Rewritten
	if recount {
		if err := t.fill(ctx, r, earlier); err != nil {
			return fault.WithRemedy(fmt.Errorf("filling the rollup %s: %w", r.Table, err), "mend that, or take the rollup out of the configuration")
		}
	}
	if recount || len(setup) > 0 || !r.present {
		t.tables = append(t.tables, func() error { return t.setUp(ctx, r, setup) })
	}
	return nil
}

// tendRegions follows the regions, and reports whether their columns are still as planned.
// Regions that cannot be read do not stop the pipeline, since the copy serves meanwhile.
func (t *tending) tendRegions(ctx context.Context, r *Rollup) (fit bool, err error) {
	fit = true
	err = t.attempt(ctx, func() error {
		s, err := t.findRegions(ctx, r.Settings.Regions)
		if err != nil {
			return err
		}
		if fit = s.key == r.Groups[0] && slices.Equal(s.carried, r.Carried); !fit || t.upheaval != Untouched {
			return nil
		}
		return t.follow(ctx, r, s, true)
	})
	if fault.IsPermanent(err) {
		t.notef("the rollup %s goes by its regions as they last were: %v", r.Table, err)
		return fit, nil
	}
	return fit, err
}

// fill counts the target's rows. Unless r is earlier, it first makes new ledgers in the place of earlier's.
func (t *tending) fill(ctx context.Context, r, earlier *Rollup) error {
	if r != earlier {
		if err := t.open(ctx, r, earlier); err != nil {
			return err
		}
	} else if r.miscounted {
		t.notef("the rollup %s is counted anew, since somebody else has written to the target; `georefresh verify %s` shows what", r.Table, t.Pipeline.Name)
	}
	leftOut, err := t.count(ctx, r)
	if leftOut != "" {
		t.notes = append(t.notes, r.leftOut(leftOut))
	}
	return err
}

func (r *Rollup) leftOut(why string) string {
	return fmt.Sprintf("the rollup %s leaves out rows of the target for which its SQL fails, in all its measures; the first fails with: %s", r.Table, why)
}

func (t *tending) open(ctx context.Context, r, earlier *Rollup) error {
	plan, err := json.Marshal(r)
	if err != nil {
		return err
	}
	q := sqlc.New(t.Tx)
	if r.ID, err = q.SaveRollup(ctx, t.Pipeline.ID, r.Table.SQL(), plan); errors.Is(err, pgx.ErrNoRows) {
		return fault.Permanentf("choose another table, or take it out of that pipeline and refresh that first", "another pipeline keeps a rollup in it")
	} else if err != nil {
		return err
	}
	var statements []string
	if earlier != nil {
		statements = earlier.dropOwn()
	}
	if err := pg.ExecAll(ctx, t.Tx, append(statements, r.createLedgers()...)...); err != nil || r.Settings.Regions == nil {
		return err
	}
	s, err := t.findRegions(ctx, r.Settings.Regions)
	if err == nil {
		err = pg.ExecAll(ctx, t.Tx, r.createCopy()...)
	}
	if err != nil {
		return err
	}
	return t.follow(ctx, r, s, false)
}

// setUp runs the statements of [Keeper.Setup], and publishes all groups.
func (t *tending) setUp(ctx context.Context, r *Rollup, setup []string) error {
	if err := pg.ExecAll(ctx, t.Tx, append([]string{pg.BriefLocks}, setup...)...); err != nil {
		return fault.WithRemedy(fmt.Errorf("setting up the rollup %s: %w", r.Table, fault.WithDetail(err)),
			"`georefresh check` prints the statements; clear what stands in their way, or give the rollup another table")
	}
	var oid int64
	if err := t.Tx.QueryRow(ctx, "SELECT to_regclass($1)::oid::bigint", r.Table.SQL()).Scan(&oid); err != nil {
		return err
	}
	if err := sqlc.New(t.Tx).SetRollupTable(ctx, r.ID, oid); err != nil {
		return err
	}
	r.present = true
	return t.publish(ctx, r, scope{shapes: true, anew: len(setup) > 0})
}
