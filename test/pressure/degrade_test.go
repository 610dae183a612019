package pressure

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/workflows"
)

// Two pipelines read one source, and only one degrades.
const plots = `
hurried:
	source: {table: plots}
	transform: &transform {snap: 0.01, extent: [-50, -50, 50, 50], slow: {vertices: 20}}
	target: {table: hurried}
	gates: [{type: nulls, column: name, share: 0}]
	reindex: always
	backpressure: {mode: degrade, changes: 6}
patient:
	source: {table: plots}
	transform: *transform
	target: {table: patient}
`

func TestDegrading(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Exec(`
		CREATE TABLE plots (id int PRIMARY KEY, name text DEFAULT 'plot', geom geometry);
		CREATE FUNCTION bowtie(x float8, y float8) RETURNS geometry
			RETURN ST_Translate('SRID=4326;POLYGON((0 0, 1 1, 1 0, 0 1, 0 0))'::geometry, x, y);
		INSERT INTO plots SELECT i, 'plot', ST_MakeEnvelope(0, 3 * i, 1, 3 * i + 1, 4326) FROM generate_series(1, 5) i;
		INSERT INTO plots VALUES (15, 'plot', bowtie(1.005, 15))`)
	r.Configure(plots)
	stop := r.StartWorker()
	r.Refresh("hurried")
	r.Refresh("patient")
	marked := func() []string {
		return r.Texts("SELECT key[1] FROM georefresh.unsnapped WHERE pipeline = 'hurried' ORDER BY 1")
	}

	// 11 to 13 lie beside a valid shape, and 14 beside 11.
	r.Exec(`
		INSERT INTO plots SELECT 10 + i, 'plot', bowtie(1.005, 3 * i) FROM generate_series(1, 3) i;
		INSERT INTO plots VALUES (14, 'plot', bowtie(2.01, 3)),
			(20, 'large', ST_Buffer(ST_Point(30, 30, 4326), 1)),
			(21, 'out of range', bowtie(0, 95)), (22, 'out of extent', bowtie(60, 0)), (23, 'no SRID', ST_SetSRID(bowtie(9, 9), 0));
		UPDATE plots SET name = name WHERE id = 15`)
	fallQuiet := keepLagging(r, "UPDATE plots SET name = name || '.' WHERE id <= 5")
	const indexes = "SELECT array_agg(indexrelid ORDER BY indexrelid)::text FROM pg_index WHERE indrelid = 'hurried'::regclass"
	built := r.Text(indexes)
	burst := r.Refresh("hurried")
	assert.Equal(t, built, r.Text(indexes), "the reindex is put off")
	assert.Equal(t, []int64{4, 4, 0, 0}, []int64{burst.Inserted, burst.Repaired, burst.Snapped, burst.Updated}, "15 stays snapped")
	assert.Equal(t, []string{"{21}", "{22}", "{23}"}, r.Texts("SELECT key FROM georefresh.dead_letter ORDER BY 1"), "no check is put off")
	assert.Equal(t, []string{"11", "12", "13", "14"}, marked())
	assert.Equal(t, "1.005 true", r.Text("SELECT ST_XMin(geom) || ' ' || ST_IsValid(geom) FROM hurried WHERE id = 11"))
	assert.Zero(t, r.Int("SELECT count(*) FROM hurried WHERE id = 20"), "the slow path waits")
	assert.NotZero(t, r.Verify(workflows.VerifyInput{Pipeline: "hurried"}).InFlight)

	r.Exec("INSERT INTO plots VALUES (24, NULL, bowtie(9, 9))")
	assert.Contains(t, r.RefreshFails("hurried"), "held", "nor is a gate")
	r.Exec(`
		DELETE FROM plots WHERE id IN (12, 24);
		UPDATE plots SET geom = ST_MakeEnvelope(5, 5, 6, 6, 4326) WHERE id = 13`)
	r.Refresh("hurried")
	assert.Equal(t, []string{"11", "14"}, marked(), "a mark goes with a delete or a newer version")
	state := backpressure(r, "hurried")
	assert.True(t, state.Active)
	assert.EqualValues(t, 2, state.Unsnapped)

	// Another worker's following run finishes them, once the source falls quiet.
	stop()
	r.StartWorker()
	r.Follow("hurried")
	fallQuiet()
	r.Eventually("all is finished", func() bool {
		return r.Text(`
			SELECT NOT EXISTS (SELECT FROM georefresh.queue) AND (SELECT name FROM hurried WHERE id = 1) = (SELECT name FROM plots WHERE id = 1)`) == "t"
	})
	assert.False(t, backpressure(r, "hurried").Active)
	r.Refresh("patient")
	r.Refresh("hurried")
	assert.NotEqual(t, built, r.Text(indexes))
	r.RequireSame("SELECT id, geom FROM patient_active", "SELECT id, geom FROM hurried_active")
	assert.Equal(t, "1", r.Text("SELECT ST_XMin(geom)::text FROM hurried WHERE id = 11"))
}

func TestAnAppendedRowIsFinishedByTheRunThatCatchesUp(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Exec(`
		CREATE TABLE burns (id int PRIMARY KEY, geom geometry);
		INSERT INTO burns VALUES (1, ST_MakeEnvelope(0, 0, 1, 1, 4326))`)
	r.Configure(`
burns:
	source: {table: burns}
	transform: {snap: 0.01}
	target: {table: scars, strategy: append}
	backpressure: {mode: degrade, changes: 1}`)
	r.StartWorker()
	r.Refresh("burns")

	r.Exec("INSERT INTO burns VALUES (2, 'SRID=4326;POLYGON((1.005 0, 2 1, 2 0, 1.005 1, 1.005 0))')")
	result := r.Refresh("burns")
	assert.Equal(t, []int64{1, 1, 1}, []int64{result.Inserted, result.Updated, result.Snapped})
	assert.Equal(t, "1", r.Text("SELECT ST_XMin(geom)::text FROM scars WHERE id = 2"))
}

func TestSnappingAnAppendedRowBringsNoLaterVersion(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Exec(`
		CREATE TABLE burns (id serial PRIMARY KEY, geom geometry);
		INSERT INTO burns (geom) VALUES (ST_MakeEnvelope(0, 0, 1, 1, 4326))`)
	r.Configure(`
burns:
	source: {table: burns}
	transform: {snap: 0.01}
	target: {table: scars, strategy: append}
	backpressure: {mode: degrade, changes: 1}`)
	r.StartWorker()
	r.Refresh("burns")

	r.Exec("INSERT INTO burns (geom) SELECT 'SRID=4326;POLYGON((1.005 0, 2 1, 2 0, 1.005 1, 1.005 0))' FROM generate_series(2, 3)")
	fallQuiet := keepLagging(r, "INSERT INTO burns (geom) VALUES (NULL)")
	r.Refresh("burns")
	r.Exec("UPDATE burns SET geom = ST_Translate(CASE id WHEN 2 THEN geom ELSE ST_Envelope(geom) END, 10, 0) WHERE id IN (2, 3)")
	r.Refresh("burns")
	fallQuiet()
	r.Refresh("burns")
	assert.Equal(t, []string{"2", "2"}, r.Texts("SELECT ST_XMax(geom)::text FROM scars WHERE id IN (2, 3)"))
	assert.Zero(t, r.Int("SELECT count(*) FROM georefresh.queue"))
}
