package watch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/spool"
	"github.com/georefresh/georefresh/internal/source/table"
)

// position is the checkpoint. The keys of all changes up to Logs are in the
// spool, and those up to Cursor are applied.
type position struct {
	State  table.State  `json:"state"`
	Logs   places       `json:"logs"`
	Cursor spool.Cursor `json:"cursor"`
	// Origin is the digest of the places that Start gave. It stays until the next baseline.
	Origin string `json:"origin,omitempty"`
}

// places has a checkpoint for each log. They are strings, as jsonb would reorder their text.
type places []string

func (p places) digest() string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, p))) }

// progress is the spool's position: it has the keys of the changes from an origin up to
// some places. So a change is spooled once, though it is held, or several runs look for it.
type progress struct {
	From string `json:"from"`
	To   places `json:"to"`
}

func decode(at source.Checkpoint) (p position, err error) {
	if err = json.Unmarshal(at, &p); p.Origin == "" {
		p.Origin = p.Logs.digest()
	}
	return p, err
}

// spooled returns how far the logs are spooled, seen from p.
func (p position) spooled(head spool.Head) places {
	var since progress
	if json.Unmarshal(head.Position, &since) == nil && since.From == p.Origin {
		return since.To
	}
	return slices.Clone(p.Logs)
}

// Start implements [source.Capture].
func (c *Capture) Start(ctx context.Context) (source.Checkpoint, error) {
	head, err := c.spool.Head(ctx)
	if err != nil {
		return nil, err
	}
	p := position{Cursor: head.Cursor}
	if p.State, err = c.State(ctx, c.DB); err != nil {
		return nil, err
	}
	for _, log := range c.logs {
		at, err := log.Start(ctx)
		if err != nil {
			return nil, err
		}
		p.Logs = append(p.Logs, string(at))
	}
	return json.Marshal(p)
}

// Verify implements [source.Capture].
func (c *Capture) Verify(ctx context.Context, at source.Checkpoint) error {
	_, _, err := c.verify(ctx, at)
	return err
}

// verify returns the checkpoint with the source's present state, and the spool's end.
func (c *Capture) verify(ctx context.Context, at source.Checkpoint) (p position, head spool.Head, err error) {
	if p, err = decode(at); err != nil {
		return p, head, err
	}
	state, err := c.State(ctx, c.DB)
	if err != nil {
		return p, head, err
	}
	_, changed := c.Since(p.State, state)
	p.State = state
	head, err = c.spool.Verify(ctx, p.Cursor)
	faults := []error{changed, err}
	for i, log := range c.logs {
		faults = append(faults, log.Verify(ctx, source.Checkpoint(p.Logs[i])))
	}
	faults = append(faults, c.verifyColumns(ctx))

	// A fault that needs somebody's word comes before one that is routine.
	for _, err := range faults {
		if gap := source.AsGap(err); err != nil && (gap == nil || !gap.Routine) {
			return p, head, err
		}
	}
	return p, head, cmp.Or(faults...)
}

// verifyColumns sees that the triggers can still note what they should.
func (c *Capture) verifyColumns(ctx context.Context) error {
	for _, w := range c.Layout.Watched {
		lost, err := pg.Values[string](ctx, c.DB, `
			SELECT name FROM unnest($2::name[]) name
			WHERE NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = to_regclass($1) AND attname = name)`, w.Table.SQL(), w.Columns.Names())
		if err != nil {
			return err
		} else if len(lost) > 0 {
			return fault.Permanentf("bring it back, or correct source.watch", "the watched table %s has lost its column %q", w.Table, lost[0])
		}
	}
	return nil
}

// Release implements [source.Capture].
func (c *Capture) Release(ctx context.Context, at source.Checkpoint) error {
	p, err := decode(at)
	if err != nil {
		return err
	}
	for i, log := range c.logs {
		if err := log.Release(ctx, source.Checkpoint(p.Logs[i])); err != nil {
			return err
		}
	}
	return c.spool.Release(ctx, p.Cursor)
}
