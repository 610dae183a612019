package table

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func open(t *testing.T, db *testenv.DB, settings string) *Table {
	t.Helper()
	c, err := config.Parse("georefresh.yml", fmt.Appendf(nil,
		"{database: %q, pipelines: {p: {source: {capture: snapshot, key: [id], %s}, target: {table: live.p}}}}", db.URL, settings))
	require.NoError(t, err)
	table := &Table{DB: db.Pool, Pipeline: c.Pipelines["p"]}
	relation, err := layout.InspectSource(t.Context(), db.Pool, table.Pipeline.Source)
	require.NoError(t, err)
	require.NoError(t, pg.Read(t.Context(), db.Pool, func(tx pgx.Tx) (err error) {
		table.Layout, err = layout.Resolve(t.Context(), tx, relation, table.Pipeline.Definition(), nil)
		return err
	}))
	return table
}

// names reads a selection, and returns each key's name, or "gone".
func names(t *testing.T, table *Table, s source.Selection, meanwhile func()) (map[string]string, error) {
	found := map[string]string{}
	order := func(snapshot func() error) error {
		defer meanwhile()
		return snapshot()
	}
	return found, table.Read(t.Context(), s, order, func(row source.Row) error {
		if found[row.Key] = "gone"; row.Values != nil {
			found[row.Key] = string(row.Values[1])
		}
		return nil
	})
}

func TestWhatIsNotATable(t *testing.T) {
	db := testenv.NewDB(t)
	server := db.Pool.Config().ConnConfig
	db.Exec(fmt.Sprintf(`
		CREATE TABLE t (id int PRIMARY KEY, name text, geom geometry);
		INSERT INTO t SELECT i, 'n' || i, ST_Point(i, i, 4326) FROM generate_series(1, 4) i;
		CREATE FUNCTION shown(name text) RETURNS text RETURN name;
		CREATE VIEW under AS SELECT id, shown(name) AS name, geom FROM t;
		CREATE VIEW v AS SELECT * FROM under;
		CREATE MATERIALIZED VIEW m AS SELECT * FROM t;
		CREATE EXTENSION postgres_fdw;
		CREATE SERVER here FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '%s', port '%d', dbname '%s');
		CREATE USER MAPPING FOR PUBLIC SERVER here OPTIONS (user %s, password %s);
		CREATE FOREIGN TABLE f (id int, name text, geom geometry) SERVER here OPTIONS (table_name 't')`,
		server.Host, server.Port, db.Name, pg.Literal(server.User), pg.Literal(server.Password)))
	const query = `query: "SELECT * FROM v WHERE name LIKE 'n%' -- all of them\n;"`

	for _, settings := range []string{"table: v", "table: m", "table: f", query} {
		t.Run("reads "+settings[:8], func(t *testing.T) {
			table := open(t, db, settings+", where: id <> 4")
			var all []map[string]string
			require.NoError(t, table.Ranges(t.Context(), source.Filter{}, config.Batch{Rows: 2, Bytes: 1e6}, func(s source.Selection, _ int) error {
				found, err := names(t, table, s, func() {})
				all = append(all, found)
				return err
			}))
			require.Equal(t, []map[string]string{{"{1}": "n1", "{2}": "n2"}, {"{3}": "n3"}}, all)

			found, err := names(t, table, source.Selection{Keys: []string{"{2}", "{4}", "{9}"}}, func() {})
			require.NoError(t, err)
			require.Equal(t, map[string]string{"{2}": "n2", "{4}": "gone", "{9}": "gone"}, found)
		})
	}

	t.Run("a new definition at any depth is a routine gap", func(t *testing.T) {
		for _, table := range []*Table{open(t, db, "table: v"), open(t, db, query)} {
			for _, change := range []string{
				"CREATE OR REPLACE VIEW under AS SELECT id, shown(name) AS name, geom FROM t WHERE id > -%d",
				"CREATE OR REPLACE FUNCTION shown(name text) RETURNS text RETURN left(name, 10 + %d)",
				"DROP VIEW v; CREATE VIEW v AS SELECT * FROM under WHERE %d > 0",
			} {
				before, err := table.State(t.Context(), db.Pool)
				require.NoError(t, err)
				db.Exec("ANALYZE t")
				same, err := table.State(t.Context(), db.Pool)
				require.NoError(t, err)
				_, err = table.Since(before, same)
				require.NoError(t, err)

				db.Exec(fmt.Sprintf(change, before.NextXID))
				after, err := table.State(t.Context(), db.Pool)
				require.NoError(t, err)
				_, err = table.Since(before, after)
				require.ErrorContains(t, err, "defined anew", change)
				require.True(t, source.AsGap(err).Routine)
			}
		}
	})

	t.Run("a rewrite during a read does not look like deletes", func(t *testing.T) {
		_, err := names(t, open(t, db, query), source.Selection{Keys: []string{"{1}"}}, func() {
			db.Exec("ALTER TABLE t ADD COLUMN noise float8 DEFAULT random()")
		})
		require.ErrorContains(t, err, "t was truncated or rewritten")

		db.Exec("CREATE TABLE nightly AS TABLE t")
		_, err = names(t, open(t, db, "query: TABLE nightly"), source.Selection{Keys: []string{"{1}"}}, func() {
			db.Exec("DROP TABLE nightly; CREATE TABLE nightly AS TABLE t")
		})
		require.ErrorContains(t, err, "was truncated or rewritten")
	})
}
