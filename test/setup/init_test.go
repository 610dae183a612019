package setup

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/rig"
)

// init runs the command on the fixture's database, and requires that status.
func (f fixture) init(status int, args ...string) rig.Output {
	f.T.Helper()
	out := f.run(nil, append([]string{"init", "--database", f.DatabaseURL}, args...)...)
	require.Equal(f.T, status, out.Status, out.Stdout+out.Stderr)
	return out
}

func (f fixture) written() string {
	f.T.Helper()
	text, err := os.ReadFile(f.ConfigFile)
	require.NoError(f.T, err)
	return string(text)
}

// adopt gives the written file the rig's task queue, and the URL in place of a variable.
func (f fixture) adopt() *config.Config {
	f.T.Helper()
	text := strings.Replace(f.written(), "${DATABASE_URL}", f.DatabaseURL, 1) + "task_queue: " + f.TaskQueue + "\n"
	require.NoError(f.T, os.WriteFile(f.ConfigFile, []byte(text), 0o600))
	c, err := config.Load(f.ConfigFile)
	require.NoError(f.T, err)
	return c
}

func TestInitKeepsAwkwardNames(t *testing.T) {
	table := config.Table{Schema: "my data", Name: `Roads "2" #1: it's ${HOME}`}
	key, geometry := []string{"a, b]", "null", "$${x} \\"}, "the\nshape: #"
	f := setup(t, fmt.Sprintf(`
		CREATE SCHEMA "my data";
		CREATE TABLE %[1]s (%[2]s int, %[3]s int, %[4]s int, %[5]s geometry, batch_id int, is_active text, PRIMARY KEY (%[2]s, %[3]s, %[4]s));
		INSERT INTO %[1]s VALUES (1, 2, 3, ST_Point(530000, 180000, 27700), 4, 'yes')`,
		table.SQL(), pg.Name(key[0]), pg.Name(key[1]), pg.Name(key[2]), pg.Name(geometry)))
	before := catalog(f.DB)
	out := f.init(0, table.SQL())
	require.Regexp(t, `Next, run:\n  georefresh dev\n$`, out.Stdout)
	require.Equal(t, before, catalog(f.DB))

	p, err := f.adopt().Pipeline("roads_2_1_it_s_home")
	require.NoError(t, err)
	require.Equal(t, config.Source{Table: table, Database: f.URL, Capture: "trigger", Key: key, Geometry: geometry, SRID: 27700}, p.Source)
	require.False(t, p.Schedule.IsZero())

	f.StartWorker()
	require.EqualValues(t, 1, f.Refresh(p.Name).Inserted)
	require.Equal(t, "4 yes", f.Text("SELECT batch_id || ' ' || is_active FROM "+pg.Name("live", table.Name+"_active")))
	require.DirExists(t, filepath.Join(f.Dir, "expired", p.Name))
}

func TestInitListsTablesAndRefusesMistakes(t *testing.T) {
	f := setup(t, "CREATE TABLE two (id int, a geometry, b geography); CREATE TABLE flat (id int)")
	out := f.init(0)
	require.Regexp(t, `public\.t +\? +geom geometry\(Point,4326\)\npublic\.two +\? +a geometry, b geography\n`, out.Stdout)
	require.NotContains(t, out.Stdout, "flat")

	for remedy, args := range map[string][]string{
		"does not exist":     {"absent"},
		"--geometry":         {"two"},
		"--key":              {"two", "--geometry", "a"},
		"--updated-at":       {"two", "--geometry", "a", "--key", "id", "--capture", "watermark"},
		"one of trigger":     {"t", "--capture", "magic"},
		"letters, digits":    {"t", "--name", "a b"},
		"goes after --datab": {"postgres://me:hunter2@db/gis"},
	} {
		require.Contains(t, f.init(2, args...).Stderr, remedy)
	}
	require.Equal(t, 2, f.run(nil, "init", "t").Status, "there is no URL")
	require.NoFileExists(t, f.ConfigFile)

	f.init(0, "--table", "t")
	first := f.written()
	require.Contains(t, f.init(2, "t", "--name", "other").Stderr, "--force")
	require.Equal(t, first, f.written())
	f.init(0, "t", "--name", "other", "--target", "maps.other", "--force")
	require.Equal(t, "maps.other", f.adopt().Pipelines["other"].Target.Table.String())
}

func TestInitForARoleThatOnlyReads(t *testing.T) {
	f := setup(t, "")
	role := f.asNewRole()
	f.Exec("GRANT SELECT ON t TO " + role + "; GRANT CREATE ON DATABASE " + f.Name + " TO " + role)
	address, err := url.Parse(f.DatabaseURL)
	require.NoError(t, err)
	password, _ := address.User.Password()

	out := f.init(0, "t")
	require.Regexp(t, "cannot install the capture trigger.*capture: watermark.*check --sql", out.Stdout)
	require.Contains(t, out.Stdout, "export DATABASE_URL=")
	require.Contains(t, f.written(), "database: ${DATABASE_URL}\n")
	require.NotContains(t, f.written()+out.Stdout+out.Stderr, password)

	out = f.run([]string{"DATABASE_URL=" + f.URL}, "init", "t", "--force", "--database", f.DatabaseURL)
	require.Contains(t, out.Stdout, "export GEOREFRESH_DATABASE_URL=", "DATABASE_URL is taken")

	out = f.run([]string{"DATABASE_URL=" + f.DatabaseURL}, "init", "t", "--force", "--capture", "watermark")
	require.NotContains(t, out.Stdout, "export")
	require.NotContains(t, out.Stdout, "error")
	require.Equal(t, "updated_at", f.adopt().Pipelines["t"].Source.UpdatedAt)
	f.StartWorker()
	require.EqualValues(t, 3, f.Refresh("t").Inserted)
}
