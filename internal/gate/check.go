package gate

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/target"
	"github.com/georefresh/georefresh/sqlc"
)

// Check says why a gate could judge no batch. It reads no row, and the target need not exist yet.
func Check(ctx context.Context, db *pgxpool.Pool, t *target.Table, g config.Gate) (err error) {
	p := &probe{Batch: Batch{Target: t}, Gate: g}
	switch {
	case g.Column != "":
		f, _, _, missing := p.column()
		if err = missing; err == nil && g.Type == config.GateSum {
			err = summable(f)
		}
	case g.Query != "":
		err = p.checkQuery(ctx, db)
	}
	if broken, is := errors.AsType[unfit](err); is {
		return broken.explain(g)
	}
	return err
}

func (p *probe) checkQuery(ctx context.Context, db *pgxpool.Pool) error {
	tx, err := db.Begin(ctx)
	if err != nil {
		return err
	}
	defer tx.Rollback(ctx)
	if err := pg.ExecAll(ctx, tx, sqlc.CreateDelta); err != nil {
		return err
	}
	return readOnly(ctx, tx, p.Gate, func() error {
		_, err := describe(ctx, tx, p.within("TABLE new_rows"))
		return err
	})
}
