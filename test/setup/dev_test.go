package setup

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/devstack"
	"github.com/georefresh/georefresh/internal/rig"
)

func TestDevFromNothing(t *testing.T) {
	f := setup(t, "")
	// PostgreSQL's own user may have to enter it, which a test's own folder does not allow.
	dir, err := os.MkdirTemp("", "georefresh-test-")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	require.NoError(t, os.Chmod(dir, 0o755))
	args := append([]string{"dev", "--dir", dir}, anyPorts...)

	dev := f.start([]string{"TEMPORAL_ADDRESS="}, args...)
	database, temporal := dev.await(`DATABASE_URL='(.+)'\n`), dev.await(`export TEMPORAL_ADDRESS=(\S+) `)
	dev.await("There is no .* yet")
	conn, err := pgx.Connect(t.Context(), database)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), createT)
	require.NoError(t, err)

	terminal := []string{"DATABASE_URL=" + database, "TEMPORAL_ADDRESS=" + temporal}
	require.Zero(t, f.run(terminal, "init", "t").Status)
	dev.await(`t: 3 inserted`)
	dev.await(`created +georefresh-t +every 1m`)
	out := f.run(terminal, "refresh", "t")
	require.Zero(t, out.Status, out.Stderr)

	requireGone := connections(t, temporal, conn.PgConn().Conn().RemoteAddr().String())
	dev.stop(os.Interrupt)
	requireGone()

	// Now the file refers to DATABASE_URL, which is not set.
	dev = f.start([]string{"TEMPORAL_ADDRESS="}, args...)
	dev.await(`t: nothing applied`)
	dev.await(`unchanged +georefresh-t `)
	dev.stop(os.Interrupt)
}

func TestDevOnTheUsersOwnServers(t *testing.T) {
	f := setup(t, "")
	name := rig.Unique("p") // the schedule's ID must be free in the shared namespace
	f.Configure(name + ": {source: {table: t}, target: {table: live.t}, schedule: 1s}\nbad: {source: {table: absent}, target: {table: live.bad}}")

	// Any look for a PostgreSQL to start would fail on this.
	dev := f.start([]string{devstack.EnvPostgresBin + "=" + f.Dir}, append([]string{"dev"}, anyPorts...)...)
	dev.await(`from TEMPORAL_ADDRESS`)
	dev.await(name + `: 3 inserted`)
	dev.await(`error: bad: the source table absent does not exist`)
	dev.await(`created +georefresh-` + name)
	f.Exec("DELETE FROM t WHERE id = 1")
	f.Eventually("the schedule has refreshed", func() bool { return f.Int("SELECT count(*) FROM live.t_active") == 2 })

	f.Configure("misspelt: {suorce: {}}")
	dev.await(`The worker starts once the file is mended`)
	f.Configure(name + ": {source: {table: t, where: id > 2}, target: {table: live.t}}")
	dev.await(`deleted +georefresh-` + name)
	require.EqualValues(t, 1, f.Int("SELECT count(*) FROM live.t_active"))

	dev.stop(os.Interrupt)
	require.NoDirExists(t, filepath.Join(f.Dir, ".georefresh"))
}

func TestDevRefusesABadFileBeforeItStartsAnything(t *testing.T) {
	f := setup(t, "")
	f.DatabaseURL = "${DATABASE_URL}"
	f.Configure("p: {suorce: {}}")
	out := f.run(nil, append([]string{"dev"}, anyPorts...)...)
	require.Equal(t, 2, out.Status)
	require.Contains(t, out.Stderr, "suorce")
	require.NoDirExists(t, filepath.Join(f.Dir, ".georefresh"))
}
