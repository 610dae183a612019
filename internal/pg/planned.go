package pg

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// onePlan keeps a plan that was made while a table was small from reading all of it later.
const onePlan = "SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET jit = off"

// Planned lends fn a connection that plans each Query only once, unless a pooler stands in the way
// or the URL has chosen another mode. It changes the session, so the pool must be one for look-ups by index.
func Planned(ctx context.Context, pool *pgxpool.Pool, fn func(DB) error) error {
	return pool.AcquireFunc(ctx, func(c *pgxpool.Conn) error {
		const note = "keeps plans"
		notes := c.Conn().PgConn().CustomData()
		if notes[note] == nil {
			pooled, err := Pooled(ctx, c.Conn())
			keeps := !pooled && pool.Config().ConnConfig.DefaultQueryExecMode == pgx.QueryExecModeCacheDescribe
			if err == nil && keeps {
				_, err = c.Exec(ctx, onePlan)
			}
			if err != nil {
				return err
			}
			notes[note] = keeps
		}
		if notes[note] == true {
			return fn(planKeeper{c})
		}
		return fn(c)
	})
}

type planKeeper struct{ DB }

func (k planKeeper) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	return k.DB.Query(ctx, sql, append([]any{pgx.QueryExecModeCacheStatement}, args...)...)
}
