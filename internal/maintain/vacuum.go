package maintain

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/sqlc"
)

// standing is what says whether a table may be vacuumed, and whether it has been: the server only warns if it skips one.
type standing struct {
	Name, Role, Owner string
	Permitted         bool
	// Only is set for a partitioned table, on a server that can analyse it without analysing each partition again.
	Only     bool
	Analyses int64
}

func standingOf(ctx context.Context, db pg.DB, table uint32) (s standing, err error) {
	err = db.QueryRow(ctx, `
		SELECT c.oid::regclass::text, quote_ident(current_user), c.relowner::regrole::text,
			pg_has_role(c.relowner, 'USAGE') OR pg_has_role(d.datdba, 'USAGE') OR
				has_table_privilege(c.oid, CASE WHEN version >= 170000 THEN 'MAINTAIN' END) IS TRUE,
			c.relkind = 'p' AND version >= 180000, pg_stat_get_analyze_count(c.oid)
		FROM pg_class c, pg_database d, CAST(current_setting('server_version_num') AS integer) version
		WHERE c.oid = $1 AND d.datname = current_database()`, table).Scan(&s.Name, &s.Role, &s.Owner, &s.Permitted, &s.Only, &s.Analyses)
	if errors.Is(err, pgx.ErrNoRows) {
		err = errNeedless
	}
	return s, err
}

// vacuum waits for no lock on the table. It leaves empty pages at the table's end, since cutting those off locks readers out.
func (r Run) vacuum(ctx context.Context, table uint32, onlyAnalyze bool) error {
	before, err := standingOf(ctx, r.DB, table)
	if err != nil {
		return err
	} else if !before.Permitted {
		return &setbackError{sqlc.ChoreRefused, fmt.Sprintf("the role %s does not own it; make it a member of %s", before.Role, before.Owner)}
	}
	statement := "VACUUM (ANALYZE, SKIP_LOCKED, TRUNCATE false) "
	if onlyAnalyze {
		statement = "ANALYZE (SKIP_LOCKED) "
	}
	if before.Only {
		statement += "ONLY "
	}
	if err := r.alone(ctx, statement+before.Name); err != nil {
		return err
	}
	after, err := standingOf(ctx, r.DB, table)
	if err == nil && after.Analyses == before.Analyses {
		return &setbackError{sqlc.ChoreBlocked, "another process has a lock on it, perhaps autovacuum"}
	}
	return err
}

// alone runs a statement outside a transaction, with the context's deadline in place of the role's time
// limit. So it ends even if this worker is killed. Behind a pooler, a setting would pass to other clients.
func (r Run) alone(ctx context.Context, statement string) error {
	conn, err := r.DB.Acquire(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	if pooled, err := pg.Pooled(ctx, conn.Conn()); err != nil {
		return err
	} else if pooled {
		return pg.ExecAll(ctx, conn, statement)
	}
	defer conn.Conn().Close(context.WithoutCancel(ctx))
	deadline, _ := ctx.Deadline()
	limit := max(time.Until(deadline), 0) + time.Second
	return pg.ExecAll(ctx, conn, fmt.Sprintf("SET statement_timeout = %d; SET lock_timeout = '2s'", limit.Milliseconds()), statement)
}
