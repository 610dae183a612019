package pipeline

import (
	"context"
	"fmt"
	"slices"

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

// dropSpentDecisions forgets the word on the columns that a draft copies, or that its source lacks.
func (p *Pipeline) dropSpentDecisions(ctx context.Context, q *sqlc.Queries) error {
	var kept []string
	for _, c := range p.described.Columns {
		if !p.Layout.Takes(c.Name) {
			kept = append(kept, c.Name)
		}
	}
	return q.KeepColumnDecisions(ctx, p.State.ID, kept)
}
