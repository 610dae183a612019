package rewrite

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/target"
)

// copy is one round: it makes the copy equal to the partition as one snapshot has it, and
// forgets the writes that this snapshot sees.
func (j Job) copy(ctx context.Context) error {
	n := j.names()
	current, err := Current(ctx, j.DB, j.Pipeline)
	if err != nil {
		return err
	} else if current.Name == "" {
		return ErrGone
	}
	// Locks come before the snapshot, to which a table that is truncated or altered in between would look empty.
	start := []string{"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", pg.BriefLocks, n.lock(), "LOCK TABLE " + current.Name + " IN ACCESS SHARE MODE"}
	if deadline, bounded := ctx.Deadline(); bounded { // so that it ends even if this worker is killed
		start = append(start, fmt.Sprintf("SET LOCAL statement_timeout = %d", (max(time.Until(deadline), 0)+time.Second).Milliseconds()))
	}
	return pg.Write(ctx, j.DB, func(tx pgx.Tx) error {
		if err := pg.ExecAll(ctx, tx, start...); err != nil {
			return err
		}
		was, err := n.progress(ctx, tx)
		if err != nil {
			return err
		}
		b, err := j.blueprint(ctx, tx)
		switch {
		case err != nil:
			return err
		case was.Partition != j.Partition:
			return errOvertaken
		case !b.Watched:
			return ErrUnwatched
		}
		// Catching up needs every key, and puts its rows out of order.
		var anew bool
		err = tx.QueryRow(ctx, "SELECT count(key) < count(*) OR count(*) > 1000 + (SELECT reltuples / 10 FROM pg_class WHERE oid = $1) FROM "+n.writes(),
			j.Partition).Scan(&anew)
		if err != nil {
			return err
		}
		if anew || was.Stamp != b.stamp() {
			was.Viewport, err = j.fill(ctx, tx, b)
		} else {
			err = j.catchUp(ctx, tx, b)
		}
		if err != nil && ctx.Err() != nil {
			return ErrCutOff
		} else if err != nil {
			return err
		}
		_, err = tx.Exec(ctx, fmt.Sprintf(`
			WITH seen AS (DELETE FROM %s) UPDATE %s SET rounds = rounds + 1, stamp = $1, viewport = $2, touched_at = now()`,
			n.writes(), n.state()), b.stamp(), was.Viewport)
		return err
	})
}

// fill builds the copy. PostGIS sorts geometry along a Hilbert curve.
func (j Job) fill(ctx context.Context, tx pgx.Tx, b blueprint) (Viewport, error) {
	n := j.names()
	if err := pg.ExecAll(ctx, tx, append([]string{"DROP TABLE IF EXISTS " + n.copy()}, b.table...)...); err != nil {
		return Viewport{}, err
	}
	// Default privileges may have let in roles that the partition keeps out.
	err := statements(ctx, tx, `
		SELECT DISTINCT format('REVOKE ALL ON %s FROM %s', c.oid::regclass, `+grantee+`)
		FROM pg_class c, aclexplode(c.relacl) a WHERE c.oid = $1::regclass AND a.grantee <> c.relowner`, n.copy())
	if err != nil {
		return Viewport{}, err
	}
	// The constraint spares ATTACH its scan.
	all := []string{
		fmt.Sprintf("ALTER TABLE %s ADD CONSTRAINT %s CHECK (%s)", n.copy(), n.bare("_bounds"), b.Constraint),
		fmt.Sprintf("INSERT INTO %s (%s) SELECT %[2]s FROM %s t ORDER BY t.%s::geometry", n.copy(), b.Columns, b.name(), pg.Name(j.Layout.Geometry.Name)),
	}
	if err := pg.ExecAll(ctx, tx, append(append(all, b.indexes...), "ANALYZE "+n.copy())...); err != nil {
		return Viewport{}, err
	}
	return j.measure(ctx, tx, b.partition)
}

// catchUp copies the rows of the noted keys again.
func (j Job) catchUp(ctx context.Context, tx pgx.Tx, b blueprint) error {
	n := j.names()
	noted := fmt.Sprintf("(%s) IN (SELECT %s FROM %s w)", j.Layout.Key.Columns("t"), j.Layout.Key.Typed("w.key"), n.writes())
	return pg.ExecAll(ctx, tx, target.ByIndex,
		fmt.Sprintf("DELETE FROM %s t WHERE %s", n.copy(), noted),
		fmt.Sprintf("INSERT INTO %s (%s) SELECT %[2]s FROM %s t WHERE %s", n.copy(), b.Columns, b.name(), noted))
}
