package logical

import (
	"context"
	"fmt"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/table"
)

// facts are what the source says of the capture.
type facts struct {
	server      server
	publication publication
	members     []member
}

// inspect refuses a server or a table that cannot be captured.
func (c *Capture) inspect(ctx context.Context, db pg.DB) (f facts, err error) {
	if !c.IsTable() {
		return f, fault.Permanentf("use `capture: trigger` with source.watch, or `capture: snapshot`",
			"the source %s is not a table, and only a table can be published", c.Layout.Source)
	}
	if f.server, err = c.inspectServer(ctx, db); err != nil {
		return f, err
	}
	if f.publication, err = c.inspectPublication(ctx, db); err != nil {
		return f, err
	}
	if f.members, err = c.members(ctx, db); err != nil {
		return f, err
	}
	return f, c.refuse(f.members, f.server)
}

// entries returns the publication's entry for each of the parts.
func (f facts) entries(state table.State) map[uint32]uint32 {
	entries := map[uint32]uint32{}
	for _, m := range f.members {
		if _, part := state.Parts[m.OID]; part && m.Entry != 0 {
			entries[m.OID] = m.Entry
		}
	}
	return entries
}

// survey is the source and the spool as they are now.
type survey struct {
	facts
	state    table.State
	slot     slot
	position position
	// added has the parts that the checkpoint does not know.
	added []table.Part
}

// survey returns a gap if the slot is of no more use. was is the table's state at a checkpoint, if there is one.
func (c *Capture) survey(ctx context.Context, was *table.State) (s survey, err error) {
	if s.state, err = c.State(ctx, c.DB); err != nil {
		return s, err
	}
	// A crash can take transaction IDs back, and the log tells of a restore anyway.
	s.state.NextXID = 0
	var changed error
	if was != nil {
		s.added, changed = c.Since(*was, s.state)
	}
	// A fault that needs somebody's word comes before one that is routine.
	if gap := source.AsGap(changed); gap != nil && !gap.Routine {
		return s, gap
	}
	if s.facts, err = c.inspect(ctx, c.DB); err != nil {
		return s, err
	}
	if s.position, err = c.position(ctx); err != nil {
		return s, err
	}
	if s.slot, err = inspectSlot(ctx, c.DB, c.slot); err != nil {
		return s, err
	}
	if gap := c.broken(s.publication, s.slot, s.position); gap != nil {
		return s, gap
	}
	return s, changed
}

// Verify implements [source.Capture].
func (c *Capture) Verify(ctx context.Context, at source.Checkpoint) error {
	p, err := decode(at)
	if err == nil {
		_, err = c.verify(ctx, p)
	}
	return err
}

func (c *Capture) verify(ctx context.Context, p checkpoint) (survey, error) {
	s, err := c.survey(ctx, &p.State)
	if err != nil {
		return s, err
	}
	entries := s.entries(s.state)
	for oid, entry := range p.Members {
		if name := s.state.Parts[oid].Name; entries[oid] == 0 {
			return s, &source.GapError{Cause: fmt.Sprintf("%s was taken out of the publication %s", name, c.publication)}
		} else if entries[oid] != entry {
			return s, &source.GapError{Routine: true, Cause: fmt.Sprintf("%s was out of the publication %s for a while", name, c.publication)}
		}
	}

	// Another worker stores before it confirms, so the position is read again, after the slot.
	head, err := c.spool.Verify(ctx, p.Cursor)
	if err != nil {
		return s, err
	}
	if s.position, err = positionOf(head); err != nil {
		return s, err
	}
	switch {
	case s.position.Epoch != p.Epoch:
		return s, &s.position.Gap
	case s.slot.Confirmed > s.position.LSN:
		return s, c.overtaken()
	}
	return s, nil
}
