package pipeline

import (
	"context"
	"fmt"
	"slices"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/sqlc"
)

// DecideColumns approves or rejects some new columns, and returns their names. With no
// names it takes all that are not rejected, so that only its name brings one of those back.
// A refresh carries an approval out.
func (p *Pipeline) DecideColumns(ctx context.Context, decision string, names []string) ([]string, error) {
	if !p.Defined() {
		return nil, nil
	}
	growth, err := p.Growth(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if !slices.ContainsFunc(growth.New, func(c NewColumn) bool { return c.Name == name }) {
			return nil, fmt.Errorf("the source of %s has no new column %q; `georefresh status %[1]s` lists those that it has", p.Config.Name, name)
		}
	}
	var decided []string
	for i, c := range growth.New {
		if slices.Contains(names, c.Name) || len(names) == 0 && c.Decision != sqlc.Reject {
			growth.New[i].Decision, decided = decision, append(decided, c.Name)
		}
	}
	if len(decided) == 0 {
		return nil, nil
	}
	if decision == sqlc.Approve { // a column that cannot be laid out would stop every refresh
		if _, err := p.grown(ctx, growth); err != nil {
			return nil, fmt.Errorf("cannot add %s: %w", pg.Quoted(decided), err)
		}
	}
	return decided, sqlc.New(p.DB).DecideColumns(ctx, p.State.ID, decided, decision)
}

// admitted says, of each new column, whether it may be copied. A rejection outlasts
// a time in which its column is not new, as under transform.columns.
func (p *Pipeline) admitted(ctx context.Context, growth *Growth) (map[string]bool, error) {
	decisions, err := sqlc.New(p.DB).ColumnDecisions(ctx, p.State.ID)
	admitted := map[string]bool{}
	for _, d := range decisions {
		admitted[d.Name] = d.Decision == sqlc.Approve
	}
	for _, c := range growth.New {
		admitted[c.Name] = c.Decision == sqlc.Approve
	}
	return admitted, err
}

// checkRejected refuses a draft that has taken a rejected column as its key or its geometry, for want of another.
func (p *Pipeline) checkRejected(ctx context.Context, earlier *layout.Earlier) error {
	if earlier == nil {
		return nil
	}
	decisions, err := sqlc.New(p.DB).ColumnDecisions(ctx, p.State.ID)
	for _, d := range decisions {
		var part string
		switch {
		case d.Decision != sqlc.Reject:
		case p.Config.Source.Geometry == "" && p.Layout.SourceGeometry.Name == d.Name:
			part = "geometry"
		case len(p.Config.Source.Key) == 0 && slices.Contains(p.Layout.SourceKey.Names(), d.Name):
			part = "key"
		}
		if part != "" {
			return fault.Permanentf("name it or another in source."+part, "the column %q was rejected, and would now be copied for the layer's %s", d.Name, part)
		}
	}
	return err
}

// dropSpentDecisions forgets the word on the columns that a draft copies, and the approval
// of those that its source lacks. A rejected column may come back, and be as private as before.
func (p *Pipeline) dropSpentDecisions(ctx context.Context, q *sqlc.Queries) error {
	decisions, err := q.ColumnDecisions(ctx, p.State.ID)
	if err != nil {
		return err
	}
	var kept []string
	for _, d := range decisions {
		if _, there := p.described.Column(d.Name); !p.Layout.Takes(d.Name) && (there || d.Decision == sqlc.Reject) {
			kept = append(kept, d.Name)
		}
	}
	return q.KeepColumnDecisions(ctx, p.State.ID, kept)
}
