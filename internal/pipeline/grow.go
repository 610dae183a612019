package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
)

// Growth is how a source's columns have gone beyond the layout.
type Growth struct {
	New     []NewColumn
	Widened []layout.Widening
	// Drift is the fault of a column that was dropped, renamed or narrowed. Nothing grows until that is settled.
	Drift error

	source *pg.Relation
	// known is set where a provisional source has got its true columns.
	known bool
}

// NewColumn is a column that the source has gained, and that is not copied yet.
type NewColumn struct {
	Name, Type string
	// Decision is "" while the column waits for one.
	Decision string
}

// describer is a capture that knows its own columns, also those that only a rehearsal has brought.
type describer interface {
	Describe(context.Context) (*pg.Relation, error)
}

// Growth holds the source against the layout, and changes nothing. It finds none
// in a source that cannot be described, which the capture reports with its remedy.
func (p *Pipeline) Growth(ctx context.Context) (*Growth, error) {
	describe := p.Describe
	if own, has := p.Capture.(describer); has {
		describe = own.Describe
	}
	relation, err := describe(ctx)
	if fault.IsPermanent(err) {
		return &Growth{}, nil
	} else if err != nil {
		return nil, err
	}
	g := &Growth{source: relation, known: p.Layout.Provisional && !relation.Provisional}
	if p.Layout.Provisional || relation.Provisional {
		return g, nil
	}
	g.Widened, g.Drift = p.Layout.Widenings(relation.Columns), p.Layout.Drift(p.Config.Name, relation)
	fresh := p.Layout.NewColumns(p.Config.Definition(), relation)
	if len(fresh) == 0 {
		return g, nil
	}
	decisions, err := sqlc.New(p.DB).ColumnDecisions(ctx, p.State.ID)
	for _, c := range fresh {
		column := NewColumn{Name: c.Name, Type: c.Type}
		if at := slices.IndexFunc(decisions, func(d sqlc.ColumnDecisionsRow) bool { return d.Name == c.Name }); at >= 0 {
			column.Decision = decisions[at].Decision
		} else if p.Config.OnSchemaChange == config.SchemaAdd {
			column.Decision = sqlc.Approve
		}
		g.New = append(g.New, column)
	}
	return g, err
}

// Named returns the names of the new columns that have a decision, or with "" those that have none.
func (g *Growth) Named(decision string) (names []string) {
	for _, c := range g.New {
		if c.Decision == decision {
			names = append(names, c.Name)
		}
	}
	return names
}

// Reason says why the pipeline is to be defined anew, or is "" if it is not.
func (g *Growth) Reason() string {
	if g.known {
		return "its source's first rows have come"
	}
	var reasons []string
	for _, name := range g.Named(sqlc.Approve) {
		reasons = append(reasons, fmt.Sprintf("the column %q is added", name))
	}
	for _, w := range g.Widened {
		reasons = append(reasons, fmt.Sprintf("the column %q is widened from %s to %s", w.Name, w.From, w.To))
	}
	return strings.Join(reasons, ", and ")
}

// Question asks about some new columns.
func Question(pipeline string, columns []string) string {
	return fmt.Sprintf("the source has new columns that are not copied: %s; run `georefresh approve %[2]s` to add them, "+
		"or `georefresh reject %[2]s` to leave them out", pg.Quoted(columns), pipeline)
}

// Grow adds the approved columns to the target and widens the widened ones, which
// makes a baseline due. If it reports true, p is out of date.
func (p *Pipeline) Grow(ctx context.Context, run Run) (bool, error) {
	growth, err := p.Growth(ctx)
	if err != nil {
		return false, err
	}
	grown, err := p.grown(ctx, growth)
	if err != nil || grown == nil {
		return false, err
	}
	// The time is that of a file, and a definition with the same settings keeps the one that it has.
	if err := grown.replace(ctx, p, growth.Reason(), time.Time{}, run); err != nil && !errors.Is(err, errRaced) {
		return false, err
	}
	return true, nil
}

// grown returns the draft that takes a growth in, or nil if there is nothing to take.
func (p *Pipeline) grown(ctx context.Context, growth *Growth) (*Pipeline, error) {
	if growth.Drift != nil || growth.Reason() == "" {
		return nil, growth.Drift
	}
	// A new baseline would pass over a fault that needs an operator's word.
	if gap := source.AsGap(p.Capture.Verify(ctx, p.State.Checkpoint)); gap != nil && !gap.Routine {
		return nil, fault.Permanentf(fmt.Sprintf(
			"run `georefresh backfill %s`, which sets the capture up again and reads the whole source", p.Config.Name), "%s", gap.Cause)
	}
	draft, err := p.runtime.draft(ctx, p.Config, p, growth)
	if err != nil || sameJSON(draft.Layout, p.Layout) {
		return nil, err
	}
	return draft, nil
}
