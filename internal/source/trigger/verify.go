package trigger

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/table"
)

// always is the pg_trigger.tgenabled of a trigger that also fires for rows
// which arrive by replication.
const always = "A"

// Verify implements [source.Capture].
func (c *Capture) Verify(ctx context.Context, at source.Checkpoint) error {
	p, err := decode(at)
	if err != nil {
		return err
	}
	_, _, err = c.verify(ctx, p)
	return err
}

// verify returns p with the table's present state, and the parts that are new in it.
func (c *Capture) verify(ctx context.Context, p position) (_ position, added []table.Part, err error) {
	state, err := c.State(ctx, c.DB)
	if err != nil {
		return p, nil, err
	}
	// A fault that needs somebody's word comes before one that is routine.
	added, changed := c.Since(p.State, state)
	if gap := source.AsGap(changed); gap != nil && !gap.Routine {
		return p, nil, changed
	}
	triggers, err := c.triggers(ctx, c.DB, state)
	if err != nil {
		return p, nil, err
	}
	if err := c.verifyReader(ctx, p); err != nil {
		return p, nil, err
	}
	if changed != nil {
		return p, nil, changed
	}
	for oid, stamp := range p.Triggers {
		if triggers[oid] != stamp {
			return p, nil, &source.GapError{Routine: true, Cause: fmt.Sprintf(
				"the capture trigger on %s was dropped or disabled for a while", state.Parts[oid].Name)}
		}
	}
	p.State, p.Triggers = state, triggers
	return p, added, nil
}

// triggers stamps each part's trigger, and returns a gap if one is not working.
func (c *Capture) triggers(ctx context.Context, db pg.DB, state table.State) (map[uint32]string, error) {
	type found struct {
		Part           uint32
		Enabled, Stamp string
	}
	all, err := pg.Structs[found](ctx, db, `
		SELECT part, coalesce(t.tgenabled::text, ''), coalesce(t.xmin::text, '')
		FROM unnest($1::oid[]) part LEFT JOIN pg_trigger t ON t.tgrelid = part AND t.tgname = $2`,
		slices.Sorted(maps.Keys(state.Parts)), c.trigger())
	if err != nil {
		return nil, err
	}
	stamps := map[uint32]string{}
	for _, t := range all {
		if t.Enabled != always {
			how := map[string]string{"": "is missing", "D": "is disabled", "O": "was disabled, or no longer fires for replicated rows", "R": "fires only for replicated rows"}
			return nil, &source.GapError{Cause: fmt.Sprintf("the capture trigger %s on %s %s, so changes may have gone unseen",
				c.trigger(), state.Parts[t.Part].Name, how[t.Enabled])}
		}
		stamps[t.Part] = t.Stamp
	}
	return stamps, nil
}

func (c *Capture) verifyReader(ctx context.Context, p position) error {
	if has, err := c.objects(ctx, c.DB); err != nil {
		return err
	} else if !has.audit || !has.readers {
		return &source.GapError{Cause: fmt.Sprintf("the audit table of %s, or its table of readers, was dropped", c.Layout.Source)}
	}
	var tick, released int64
	var lapsed bool
	err := c.DB.QueryRow(ctx, "SELECT tick, released_tick, lapsed FROM "+c.readers()+" WHERE reader = $1", c.reader).
		Scan(&tick, &released, &lapsed)
	switch {
	case errors.Is(err, pgx.ErrNoRows), err == nil && tick < p.Tick:
		return c.Restored()
	case err != nil:
		return err
	case lapsed:
		return &source.GapError{Routine: true, Cause: "its changes waited in the audit table for longer than the retention"}
	case released > p.doneTick():
		return &source.GapError{Routine: true, Cause: "the audit table is pruned beyond the checkpoint, as after a restore of the target"}
	}
	return nil
}
