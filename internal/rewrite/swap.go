package rewrite

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/sqlc"
)

// swap puts the copy in the partition's place. It touches only the catalog.
func (j Job) swap(ctx context.Context) error {
	n := j.names()
	return j.locked(ctx, func(tx pgx.Tx) error {
		p, err := j.inspect(ctx, tx)
		if err != nil {
			return err
		}
		if err := j.check(ctx, tx); err != nil {
			return err
		}
		// The parent comes first, as it does for readers. The time limit is for a scan or a build that check has not foreseen.
		err = pg.ExecAll(ctx, tx, n.lock(), p.evictAutovacuum(), "LOCK TABLE "+n.copy()+", "+n.writes()+" IN SHARE UPDATE EXCLUSIVE MODE",
			briefLocks, "SET LOCAL statement_timeout = '5s'; SET LOCAL idle_in_transaction_session_timeout = '5s'",
			fmt.Sprintf("LOCK TABLE ONLY %s, %s IN ACCESS EXCLUSIVE MODE", p.Parent, p.name()))
		if err != nil {
			return err
		}
		now, err := n.progress(ctx, tx)
		if err != nil {
			return err
		} else if now.Partition != j.Partition || now.Written || !now.Settled {
			return errOvertaken
		}
		if b, err := j.blueprint(ctx, tx); err != nil {
			return err
		} else if b.stamp() != now.Stamp {
			return errStale
		}
		return j.replace(ctx, tx, p)
	})
}

func (j Job) replace(ctx context.Context, tx pgx.Tx, p partition) error {
	n := j.names()
	var successor uint32
	if err := tx.QueryRow(ctx, "SELECT $1::regclass::oid", n.copy()).Scan(&successor); err != nil {
		return err
	}
	if err := pg.ExecAll(ctx, tx, fmt.Sprintf("DROP FUNCTION %s() CASCADE", n.state())); err != nil {
		return err
	}
	trappings, err := j.trappings(ctx, tx)
	if err != nil {
		return err
	}
	moved := pg.Name(p.Schema, n.bare("_copy"))
	err = pg.ExecAll(ctx, tx, slices.Concat([]string{
		fmt.Sprintf("DROP TABLE %s, %s, %s", p.name(), n.state(), n.writes()),
		fmt.Sprintf("ALTER TABLE %s SET SCHEMA %s", n.copy(), pg.Name(p.Schema)),
		fmt.Sprintf("ALTER TABLE %s RENAME TO %s", moved, pg.Name(p.Table)),
		fmt.Sprintf("ALTER TABLE %s ATTACH PARTITION %s %s", p.Parent, p.name(), p.Bounds),
		fmt.Sprintf("ALTER TABLE %s DROP CONSTRAINT %s", p.name(), n.bare("_bounds")),
	}, trappings)...)
	if err != nil {
		return err
	}
	return sqlc.New(tx).NoteSorted(ctx, j.Pipeline, successor)
}
