package testenv

import (
	"os/exec"
	"testing"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) { Main(m) }

func TestDatabasesAreSeparateAndHavePostGIS(t *testing.T) {
	a, b := NewDB(t), NewDB(t)
	a.Exec("CREATE TABLE t (n int); INSERT INTO t VALUES (1), (NULL)")
	a.Exec("INSERT INTO t VALUES ($1)", 3)

	assert.Equal(t, []string{"1", "3", ""}, a.Texts("SELECT n, 'other' FROM t ORDER BY n"))
	assert.EqualValues(t, 4, a.Int("SELECT sum(n::bigint) FROM t"))
	assert.Equal(t, "t", b.Text("SELECT to_regclass($1) IS NULL", "t"))
	assert.EqualValues(t, 111319, b.Int("SELECT ST_X(ST_Transform(ST_Point(1, 0, 4326), 3857))::int"))
}

func TestCleanupLeavesNothing(t *testing.T) {
	var names []string
	t.Run("untidy", func(t *testing.T) {
		first, second := NewDB(t), NewDB(t)
		role, _ := second.NewRole()
		names = []string{first.Name, second.Name, role}
		first.Exec("CREATE TABLE t (n int); GRANT SELECT ON t TO " + role)
		first.Exec("BEGIN; INSERT INTO t VALUES (1); PREPARE TRANSACTION '" + first.Name + "'")
		_, err := first.Begin().Exec(t.Context(), "INSERT INTO t VALUES (2)")
		require.NoError(t, err)
		assert.Zero(t, first.Int("SELECT count(*) FROM t"))
	})
	assert.Empty(t, NewDB(t).Texts(`SELECT datname FROM pg_database WHERE datname = ANY($1)
		UNION SELECT rolname FROM pg_roles WHERE rolname = ANY($1)`, names))
}

func TestNewRoleHasNoRights(t *testing.T) {
	db := NewDB(t)
	db.Exec("CREATE TABLE t (n int)")
	_, url := db.NewRole()
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	defer func() { _ = conn.Close(t.Context()) }()

	_, err = conn.Exec(t.Context(), "SELECT FROM t")
	assert.True(t, hasCode(err, pgerrcode.InsufficientPrivilege), "got %v", err)
}

func TestTemporalAnswersClientAndCommand(t *testing.T) {
	_, err := Temporal(t).CheckHealth(t.Context(), nil)
	require.NoError(t, err)

	output, err := exec.Command(TemporalCLI(t), "operator", "cluster", "health", "--address", TemporalAddress(t)).CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Contains(t, string(output), "SERVING")
}
