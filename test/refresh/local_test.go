package refresh

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/workflows"

	pipelines "github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/retention"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/transform"
	"github.com/georefresh/georefresh/sqlc"
)

// remote hides that a source is in the target's database.
type remote struct{ source.Reader }

const awkwardShapes = `
	('POINT(1 2)'), ('POINT Z(1 2 NaN)'), ('POINT(0 95)'), ('POINT(180.0000001 0)'), ('POINT(1 NaN)'), ('POINT EMPTY'), (NULL),
	('MULTIPOINT(1 1, EMPTY)'), ('LINESTRING(1 1,1 1)'), ('LINESTRING ZM(0 0 1 2,1 1 3 4)'), ('LINESTRING(-170 0,170 1)'),
	('POLYGON((0 0,2 0,2 2,0 0))'), ('POLYGON((0 0,2 2,2 0,0 2,0 0))'), ('POLYGON((0 0,1 1,2 2,0 0))'), ('POLYGON((8 8,60 8,60 9,8 8))'),
	('MULTIPOLYGON(((0 0,2 0,2 2,0 0)))'), ('GEOMETRYCOLLECTION(POINT(1 1),POINT EMPTY)'), ('TIN Z(((0 0 0,0 1 0,1 0 1,0 0 0)))'),
	(ST_AsText(ST_Buffer('POINT(5 5)', 1, 50))), ('POINT(530000 180000)')`

func TestALocalSourceIsStagedAsARemoteOneIs(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string][]string{
		"expressions": {"table: a, geometry: geom", "transform: {expressions: {loud: upper(word)}, slow: {vertices: 100}, empty: quarantine}"},
		"reprojected": {"table: a, geometry: geom, srid: 4326, where: x <> 3", "target: {table: live.t, srid: 3857}", "transform: {extent: [-10, -10, 50, 50]}"},
		"assumed":     {"table: a, geometry: geom, srid: 27700", "transform: {exclude: [globe]}"},
		"geography":   {"table: a, geometry: globe", "transform: {snap: 0.1}"},
		"computed":    {`table: a, geometry: "ST_Point(x, x, 4326)"`, "transform: {exclude: [globe]}"},
		"a bad value": {"table: a, geometry: geom", "transform: {expressions: {part: 1 / (x - 7)}}"},
		"a key twice": {"table: twice, key: [id], capture: watermark, updated_at: x"},
	} {
		t.Run(name, func(t *testing.T) {
			f := setup(t, `
				CREATE TABLE a (id numeric PRIMARY KEY, word text COLLATE "POSIX", code char(4), flag boolean, host inet, size float8,
					tags text[], is_active boolean, geom geometry, globe geography, x integer GENERATED ALWAYS AS IDENTITY);
				CREATE VIEW twice AS SELECT id, x, geom FROM a UNION ALL SELECT id, x, geom FROM a WHERE x = 1`, settings[0], settings[1:]...)
			f.Refresh("p")
			f.Exec(`
				INSERT INTO a SELECT n, 'é "' || n, 'ab', n % 2 = 0, '10.0.0.1', 0.1 * n, ARRAY['a b', NULL], nullif(n % 5 > 0, n % 3 = 0), geom,
					CASE WHEN ST_SRID(geom) = 4326 AND ST_YMax(geom) < 90 AND ST_GeometryType(geom) <> 'ST_Tin' THEN geom END
				FROM (SELECT row_number() OVER (ORDER BY srid, wkt) AS n, ST_SetSRID(wkt::geometry, srid) AS geom
					FROM (VALUES ` + awkwardShapes + `) shapes(wkt), unnest('{4326, 0, 27700}'::integer[]) srid) numbered`)
			keys := append(f.Texts("SELECT ARRAY[id] FROM a"), "{2.0}", "{1000}")
			f.with(func(_ *pipelines.Runtime, p *pipelines.Pipeline) error {
				require.NotNil(t, source.AsLocal(p.Source))
				for _, job := range []transform.Job{
					{Selected: source.Selection{Keys: keys}},
					{Selected: source.Selection{Keys: keys}, NoDeletes: true},
					{Selected: source.Selection{After: new("{2}"), Last: new("{1000}")}},
				} {
					local := f.staged(p, job, p.Source)
					require.Equal(t, f.staged(p, job, remote{p.Source}), local)
					require.Contains(t, strings.Join(local, "\n"), ",clean,")
				}

				f.Exec("DELETE FROM georefresh.stage")
				require.NoError(t, retention.Prune(t.Context(), p))
				require.Zero(t, f.Int("SELECT count(*) FROM georefresh.stage_row"), "rows that have outlived their stage")
				return nil
			})
		})
	}
}

// staged makes a stage, and returns its rows.
func (f fixture) staged(p *pipelines.Pipeline, job transform.Job, reader source.Reader) []string {
	f.T.Helper()
	job.DB, job.Config, job.Reader, job.Target = p.DB, p.Config, reader, p.Target
	job.Stage = sqlc.OpenStageParams{PipelineID: p.State.ID, Definition: p.Hash}
	number, err := job.Run(f.T.Context())
	require.NoError(f.T, err)
	rows := f.Texts(`SELECT (key, kind, active, vals, geom, quality, reason, payload)::text FROM georefresh.stage_row
		WHERE stage = $1 ORDER BY key`, number)
	require.EqualValues(f.T, len(rows), f.Int("SELECT size FROM georefresh.stage WHERE number = $1 AND state = 'ready'", number))
	require.EqualValues(f.T, len(rows), f.Int("SELECT count(DISTINCT n) FROM georefresh.stage_row WHERE stage = $1", number))
	return rows
}

// verify streams the rows, so it sees a value as its type prints it, and not as a cast to text gives it.
func TestALocalValueIsTheOneThatVerifySees(t *testing.T) {
	f := setup(t, `ALTER TABLE t ADD doc xml DEFAULT '<?xml version="1.0"?><a/>', ADD host inet DEFAULT '10.0.0.1', ADD code bpchar DEFAULT 'a ';`+fill(1, 2), byTrigger)
	f.Refresh("p")
	f.Exec(fill(3, 4))
	f.Refresh("p")
	found, err := f.TryVerify(workflows.VerifyInput{Pipeline: "p"})
	require.NoError(t, err)
	require.Zero(t, found.Different)
}
