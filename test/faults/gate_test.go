package faults

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// The places where a test can hold a step up.
const (
	inTransform = "transform" // the source is read, and the stage is not sealed
	inApply     = "apply"     // rows of the target are written, and not committed
	afterCommit = "committed" // the batch is committed, and Temporal has not been told
)

// anyRow shuts a gate for whichever row comes first.
const anyRow = 0

// gate holds up each step that comes to a place, until it is opened.
type gate struct {
	f  *fixture
	tx pgx.Tx
}

// shut shuts a gate for the steps that handle one row.
func (f *fixture) shut(place string, id int) gate {
	f.T.Helper()
	if place == afterCommit { // Apply tidies up the stages once it has committed
		f.Exec(`
			CREATE OR REPLACE FUNCTION committed() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pass('committed', 0); RETURN NULL; END $$;
			CREATE OR REPLACE TRIGGER committed BEFORE DELETE ON georefresh.stage EXECUTE FUNCTION committed()`)
	}
	g := gate{f: f, tx: f.Begin()}
	_, err := g.tx.Exec(context.Background(), "SELECT pg_advisory_xact_lock(hashtext($1), $2)", place, id)
	require.NoError(f.T, err)
	return g
}

// await waits until a step stands at the gate.
func (g gate) await() {
	g.f.T.Helper()
	g.f.Eventually("a step comes to the gate", func() bool { return len(g.waiting()) > 0 })
}

// waiting returns the names of the workers whose steps stand at the gate.
func (g gate) waiting() []string {
	g.f.T.Helper()
	return g.f.Texts(`
		SELECT application_name FROM pg_stat_activity
		WHERE datname = current_database() AND wait_event = 'advisory' AND $1 = ANY (pg_blocking_pids(pid))`, g.tx.Conn().PgConn().PID())
}

func (g gate) open() {
	g.f.T.Helper()
	require.NoError(g.f.T, g.tx.Rollback(context.Background()))
}
