//go:build linux

package soak

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"
)

const tablesSQL = `
CREATE TABLE commits (name text PRIMARY KEY);

CREATE TABLE by_trigger (id bigint PRIMARY KEY, rev bigint, name text, geom geometry(Geometry, 4326));
CREATE TABLE by_logical (LIKE by_trigger INCLUDING ALL);
CREATE TABLE by_snapshot (LIKE by_trigger INCLUDING ALL);

CREATE TABLE by_watermark (LIKE by_trigger INCLUDING ALL, gone boolean NOT NULL, updated_at timestamptz NOT NULL);
CREATE INDEX ON by_watermark (updated_at, id);

CREATE TABLE places (id bigint PRIMARY KEY, rev bigint, label_id bigint UNIQUE, geom geometry(Geometry, 4326));
CREATE TABLE labels (id bigint PRIMARY KEY, rev bigint, name text);
CREATE VIEW by_view AS SELECT p.id, greatest(p.rev, l.rev) AS rev, l.name, p.geom FROM places p JOIN labels l ON l.id = p.label_id`

// statements returns the SQL of an edit. Its values are all the author's own.
type statements func(edit) string

func plainTable(name string) statements {
	return func(e edit) string {
		switch {
		case e.Gone:
			return fmt.Sprintf("DELETE FROM %s WHERE id = %d", name, e.ID)
		case e.was.Gone:
			return fmt.Sprintf("INSERT INTO %s VALUES (%s)", name, values(e))
		}
		return fmt.Sprintf("UPDATE %s SET (id, rev, name, geom) = (%s) WHERE id = %d", name, values(e), e.was.ID)
	}
}

// flaggedTable never deletes, since a watermark cannot see that. Its time is that at which the transaction began.
func flaggedTable(e edit) string {
	return fmt.Sprintf(`
		INSERT INTO by_watermark VALUES (%s, %t, now())
		ON CONFLICT (id) DO UPDATE SET (id, rev, name, geom, gone, updated_at) = ROW(excluded.*)`, values(e), e.Gone)
}

// joinedTables writes only the table that it must, so that a new name is found through the join.
func joinedTables(e edit) string {
	switch {
	case e.Gone:
		return fmt.Sprintf("DELETE FROM places WHERE id = %d; DELETE FROM labels WHERE id = -%[1]d", e.ID)
	case e.was.Gone || e.was.ID != e.ID:
		return fmt.Sprintf("INSERT INTO labels VALUES (-%d, %d, '%s'); INSERT INTO places VALUES (%[1]d, %[2]d, -%[1]d, ST_GeomFromGeoJSON('%[4]s'))",
			e.ID, e.Rev, e.Name, e.Shape)
	case e.Name != e.was.Name:
		return fmt.Sprintf("UPDATE labels SET rev = %d, name = '%s' WHERE id = -%d", e.Rev, e.Name, e.ID)
	}
	return fmt.Sprintf("UPDATE places SET rev = %d, geom = ST_GeomFromGeoJSON('%s') WHERE id = %d", e.Rev, e.Shape, e.ID)
}

func values(e edit) string {
	return fmt.Sprintf("%d, %d, '%s', ST_GeomFromGeoJSON('%s')", e.ID, e.Rev, e.Name, e.Shape)
}

// manner is how a transaction ends.
type manner struct {
	linger             time.Duration
	rollback, twoPhase bool
}

// randomManner keeps one transaction in six open, mostly for longer than the watermark's lookback.
func randomManner(random *rand.Rand) manner {
	m := manner{rollback: random.IntN(12) == 0, twoPhase: random.IntN(8) == 0}
	if random.IntN(6) == 0 {
		m.linger = between(random, lookback/2, 6*lookback)
	}
	return m
}

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(random.Int64N(int64(most-least)))
}

// inTables returns a writer whose transactions overlap, and so commit out of order.
func (w *world) inTables(sql statements) writer {
	return writer{overlaps: true, write: func(a *author, edits []edit, m manner) {
		name := fmt.Sprint("t", w.transactions.Add(1))
		script := []string{"BEGIN", fmt.Sprintf("INSERT INTO commits VALUES ('%s')", name)}
		for _, e := range edits {
			script = append(script, sql(e))
		}
		commit := w.transact(name, strings.Join(script, ";"), m)
		if commit == nil {
			a.end(edits, false)
			return
		}
		a.commit(edits, commit)
	}}
}

// transact runs a transaction up to its commit, and returns that, or nil if it has ended without one.
func (w *world) transact(name, script string, m manner) (commit func() bool) {
	conn, err := w.oracle.Source.Acquire(w.ctx)
	if err != nil {
		return nil
	}
	exec := func(sql string) error {
		_, err := conn.Exec(w.ctx, sql)
		if refusal, ok := err.(*pgconn.PgError); ok && refusal.Severity == "ERROR" { //nolint:errorlint // Exec does not wrap it
			w.fail(fmt.Errorf("a writer was refused: %w", err))
		}
		return err
	}
	if err := exec(script); err != nil || m.rollback {
		sleep(w.ctx, m.linger)
		_ = exec("ROLLBACK")
		conn.Release()
		return nil
	}
	if !m.twoPhase {
		sleep(w.ctx, m.linger)
	}
	return func() bool {
		if !m.twoPhase {
			err = exec("COMMIT")
		} else if err = exec(fmt.Sprintf("PREPARE TRANSACTION '%s'", name)); err == nil {
			sleep(w.ctx, m.linger)
			err = exec(fmt.Sprintf("COMMIT PREPARED '%s'", name))
		}
		conn.Release()
		return err == nil || w.outcome(w.ctx, name)
	}
}

// outcome sees a transaction through whose connection was lost, and reports whether it has
// committed. Taking its name in commits waits for it, and fails only if it has.
func (w *world) outcome(ctx context.Context, name string) (committed bool) {
	_ = persist(ctx, func() error {
		_, _ = w.oracle.Source.Exec(ctx, fmt.Sprintf("COMMIT PREPARED '%s'", name)) // there may be none
		tx, err := w.oracle.Source.BeginTx(ctx, pgx.TxOptions{BeginQuery: "BEGIN; SET LOCAL lock_timeout = '1s'"})
		if err != nil {
			return err
		}
		defer tx.Rollback(ctx)
		taken, err := tx.Exec(ctx, "INSERT INTO commits VALUES ($1) ON CONFLICT DO NOTHING", name)
		committed = taken.RowsAffected() == 0
		return err
	})
	return committed
}

func (w *world) createTables() {
	_, err := w.oracle.Source.Exec(w.ctx, tablesSQL)
	require.NoError(w.t, err)
}
