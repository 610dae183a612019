package rewrite

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
)

// UnderWay is a rewrite that has begun. It is zero for none.
type UnderWay struct {
	Partition uint32
	// Name is the partition's, as SQL, or "" if that has been dropped.
	Name string
	// Idle is the time since its copy was last written.
	Idle time.Duration
}

// Current returns the pipeline's rewrite.
func Current(ctx context.Context, db pg.DB, pipeline int32) (u UnderWay, err error) {
	n := names(pipeline)
	if exists, err := n.exist(ctx, db); err != nil || !exists {
		return u, err
	}
	err = db.QueryRow(ctx, `
		SELECT s.partition, coalesce((pg_identify_object('pg_class'::regclass, s.partition, 0)).identity, ''), now() - s.touched_at
		FROM `+n.state()+" s").Scan(&u.Partition, &u.Name, &u.Idle)
	return u, err
}

func (n names) exist(ctx context.Context, db pg.DB) (exist bool, err error) {
	err = db.QueryRow(ctx, "SELECT to_regclass($1) IS NOT NULL", n.state()).Scan(&exist)
	return exist, err
}

// Discard takes away the pipeline's rewrite, if it has one, and leaves the partition as it was.
// The transaction must have the pipeline's lock, and should end next. It returns a [*WaitError] if the partition is in use.
func Discard(ctx context.Context, tx pgx.Tx, pipeline int32) error {
	n := names(pipeline)
	if exists, err := n.exist(ctx, tx); err != nil || !exists {
		return err
	}
	// A round may have hours to go.
	_, err := tx.Exec(ctx, `
		SELECT pg_cancel_backend(pid) FROM pg_locks l JOIN pg_stat_activity a USING (pid)
		WHERE l.relation = $1::regclass AND l.database = a.datid AND a.datname = current_database()
			AND l.mode = 'ShareUpdateExclusiveLock' AND l.granted AND a.usename = current_user AND pid <> pg_backend_pid()`, n.state())
	if err == nil {
		err = pg.ExecAll(ctx, tx, pg.BriefLocks, n.lock())
	}
	if err == nil { // see evictAutovacuum
		err = statements(ctx, tx, `
			SELECT format('LOCK TABLE %s IN SHARE UPDATE EXCLUSIVE MODE', oid::regclass) FROM pg_class
			WHERE oid = to_regclass($1) OR oid IN (SELECT tgrelid FROM pg_trigger WHERE tgname = $2)`, n.copy(), n.trigger())
	}
	if err == nil {
		err = pg.ExecAll(ctx, tx, briefLocks,
			fmt.Sprintf("DROP FUNCTION IF EXISTS %s() CASCADE", n.state()),
			fmt.Sprintf("DROP TABLE IF EXISTS %s, %s, %s", n.state(), n.writes(), n.copy()))
	}
	if fault.Code(err) == pgerrcode.LockNotAvailable {
		return &WaitError{"the trigger " + n.trigger() + " of an unfinished rewrite cannot be dropped while its partition is in use; try again"}
	}
	return err
}
