package pipeline

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/history"
	"github.com/georefresh/georefresh/internal/pg"
)

// History returns the target's history table, which does nothing if there is none.
func (p *Pipeline) History() history.Table {
	return history.Table{Target: p.Target, Pipeline: p.State.ID}
}

func (p *Pipeline) setUpHistory(ctx context.Context, tx pgx.Tx) error {
	statements, err := p.History().Setup(ctx, tx, p.Earlier)
	if err == nil {
		err = pg.ExecAll(ctx, tx, statements...)
	}
	if fault.Code(err) == "" {
		return err
	}
	remedy := "`georefresh check --sql` prints the statements; clear what stands in their way"
	if fault.OfRow(err) {
		remedy = "its past rows do not fit the definition; undo the edit, or name a new table as target.history"
	}
	return fault.WithRemedy(fmt.Errorf("setting up the history %s: %w", p.Config.Target.History, fault.WithDetail(err)), remedy)
}
