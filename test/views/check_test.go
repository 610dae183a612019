package views

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/check"
	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/scaffold"
)

func (f fixture) check() *check.Report {
	f.T.Helper()
	report, err := check.Run(f.T.Context(), f.runtime())
	require.NoError(f.T, err)
	return report
}

func requireFinding(t *testing.T, report *check.Report, level check.Level, pattern string) {
	t.Helper()
	require.True(t, slices.ContainsFunc(report.Findings, func(f check.Finding) bool {
		return f.Level == level && regexp.MustCompile(pattern).MatchString(f.Message)
	}), "no %s matches %q among %+v", level, pattern, report.Findings)
}

func TestCheckNamesWhatIsWrong(t *testing.T) {
	f := setup(t, schema+`
		CREATE MATERIALIZED VIEW frozen AS TABLE map;
		CREATE VIEW recent AS SELECT * FROM frozen WHERE now() > '2000-01-01';

		CREATE SCHEMA sde;
		CREATE TABLE sde.sde_table_registry (registration_id int, schema text, table_name text, imv_view_name text);
		INSERT INTO sde.sde_table_registry VALUES (7, 'public', 'pipes', 'pipes_evw'), (8, 'public', 'parcels', NULL);
		CREATE TABLE pipes (objectid int PRIMARY KEY, shape geometry);
		CREATE TABLE a7 (LIKE pipes); CREATE TABLE d7 (sde_deletes_row_id int);
		CREATE VIEW pipes_evw AS TABLE pipes UNION ALL TABLE a7;
		CREATE TABLE valves (objectid int, gdb_archive_oid int PRIMARY KEY, gdb_branch_id int, gdb_from_date timestamp, gdb_is_delete smallint, shape geometry)`)
	for _, sound := range []string{watched, "table: pipes_evw, key: [objectid], capture: watermark, updated_at: objectid"} {
		f.configure(sound, "")
		for _, finding := range f.check().Findings {
			require.True(t, finding.Level == check.Change || regexp.MustCompile("watermark|scans public.a7").MatchString(finding.Message), finding.Message)
		}
	}

	f.Exec("DROP INDEX parcels_owner_id_idx, parcels_geom_idx, zones_geom_idx")
	const view = "table: map, key: [id], watch: "
	for source, says := range map[string][]string{
		view + "[" + watchOwners + ", " + watchZones + ", {table: tags}]": {
			"reads public.regions, which is not watched", `CREATE INDEX ON public.parcels \("owner_id"\)`,
			"each change to public.zones scans public.parcels", "by key scans public.zones", `"id" of public.tags is taken for the layer's key`,
		},
		"table: recent, key: [id], watch: [{table: parcels}]":          {"materialized view public.frozen, whose changes no trigger can see", `depends on now\(\)`},
		"table: parcels, where: 'owner_id IN (SELECT id FROM owners)'": {"reads public.owners, which is not watched"},
		"table: pipes":  {"edits go to public.a7 and public.d7.*versioned view public.pipes_evw, with `capture: snapshot`"},
		"table: valves": {"branch versioning.*DISTINCT ON"},
	} {
		f.configure(source, "")
		report := f.check()
		for _, pattern := range says {
			requireFinding(t, report, check.Warning, pattern)
		}
	}

	for source, says := range map[string]string{
		"table: map, key: [id]":                                         "list the tables under it in source.watch; or use `capture: snapshot`",
		"table: frozen, key: [id]":                                      "is a materialized view, whose changes `capture: trigger` cannot see",
		"table: map, watch: [{table: parcels}]":                         "has no key of its own.*source.key",
		"query: 'SELECT * FROM parcels, owners', key: [id]":             `two columns named "id"`,
		"query: DELETE FROM parcels, key: [id]":                         "one SELECT",
		"table: owners, geometry: upper(name)":                          "gives text; make it a geometry",
		"table: owners, geometry: 'ST_Point(x, y)'":                     `source.geometry.*"x" does not exist`,
		view + "[{table: nowhere}]":                                     "nowhere does not exist",
		view + "[{table: recent}]":                                      "only a table can be watched",
		view + "[{table: regions}]":                                     `has no column "id"; say in source.watch how`,
		view + "[{table: tagged, key: [parcel_id, tag_id]}]":            `the layer has "id"`,
		view + "[{table: owners, match: {id: owner_id}}]":               "not watched before it",
		view + "[{table: parcels}, {table: owners, match: {id: o}}]":    `public.parcels, which has no column "o"`,
		view + "[{table: parcels}, {table: owners, match: {name: id}}]": "from public.owners to the layer's keys.*operator does not exist",
		view + "[{table: tags, columns: [id], query: 'SELECT 1, 2'}]":   "its query gives 2 columns",
	} {
		f.configure(source, "")
		requireFinding(t, f.check(), check.Error, says)
	}

	for source, says := range map[string]string{
		"query: TABLE map": "source.key: is required",
		view + "[{table: parcels}], capture: snapshot":       "goes only with `capture: trigger`",
		view + "[{table: tags, query: SELECT 1}]":            "watch[0].columns: is required",
		view + "[{table: tags, via: tagged}]":                "watch[0].via: needs `match`",
		view + "[{table: tags, key: [id], match: {id: id}}]": "watch[0].key: cannot be used together with `match`",
	} {
		f.configure(source, "")
		_, err := config.Load(f.ConfigFile)
		require.ErrorContains(t, err, says)
	}
}

func TestADBASetsUpAViewThatHidesColumns(t *testing.T) {
	f := setup(t, schema)
	var role string
	role, f.DatabaseURL = f.NewRole()
	f.configure(watched, "")
	report := f.check()
	requireFinding(t, report, check.Error, "does not own public.parcels, public.owners")
	f.Exec(report.Script(""))
	require.Zero(t, f.check().Count(check.Error))
	require.Equal(t, "f", f.Text("SELECT has_column_privilege($1, 'owners', 'phone', 'SELECT')", role))

	f.StartWorker()
	f.Refresh("p")
	f.after("UPDATE regions SET name = 'Upper' WHERE code = 'n'; UPDATE tags SET name = 'barn'; INSERT INTO zones SELECT 'z', geom FROM parcels WHERE id = 9", counts{Updated: 8})

	// The policy applies to the view's owner, whatever rights our role has.
	owner, _ := f.NewRole()
	f.Exec("GRANT SELECT ON ALL TABLES IN SCHEMA public TO " + owner + "; ALTER VIEW map OWNER TO " + owner + "; ALTER ROLE " + role + " BYPASSRLS;" +
		"ALTER TABLE owners ENABLE ROW LEVEL SECURITY; UPDATE owners SET name = 'hidden'")
	require.Regexp(t, `row-level security policy for table "owners".*the view's owner`, f.RefreshFails("p"))
	require.EqualValues(t, 30, f.Int("SELECT count(*) FROM live.map_active"))
}

func TestInitWritesAFileForAView(t *testing.T) {
	f := setup(t, schema)
	options := scaffold.Options{Path: filepath.Join(f.Dir, "new.yml"), Database: f.URL, Table: config.Table{Name: "map"}}
	tables, err := scaffold.Tables(t.Context(), options)
	require.NoError(t, err)
	require.Equal(t, "public.map", tables[0].Table.String())

	_, err = scaffold.Write(t.Context(), options)
	require.ErrorContains(t, err, "--key")
	options.Key = []string{"id"}
	result, err := scaffold.Write(t.Context(), options)
	require.NoError(t, err)
	require.Equal(t, config.CaptureSnapshot, result.Capture)
	text, err := os.ReadFile(options.Path)
	require.NoError(t, err)
	require.Contains(t, string(text), "srid: 4326")
}
