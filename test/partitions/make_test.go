package partitions

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
)

func TestPartitionsAreMadeAsRowsNeedThem(t *testing.T) {
	// Each range of the first load has rows for every day.
	f := open(t, reports+`INSERT INTO t (id, at) SELECT bus, '2024-10-25 12:00Z'::timestamptz + day * interval '24 hours'
		FROM generate_series(1, 8) bus, generate_series(0, 3) day`,
		"{every: day, time_zone: Europe/London, lateness: 36000d}", "batch: {rows: 4}")
	f.Refresh("p")
	bounds := func() (texts []string) {
		_, p := f.pipeline()
		partitions, err := p.Target.Partitions(t.Context(), p.DB)
		require.NoError(t, err)
		for _, p := range partitions {
			require.True(t, p.Ours && p.Plain && !p.Closed)
			texts = append(texts, p.Table.Name+" "+p.From.Format("01-02T15")+" "+p.To.Format("01-02T15"))
		}
		return texts
	}
	days := []string{"t_p20241025 10-24T23 10-25T23", "t_p20241026 10-25T23 10-26T23", "t_p20241027 10-26T23 10-28T00", "t_p20241028 10-28T00 10-29T00"}
	require.Equal(t, days, bounds())

	reader := f.Begin() // which is in nobody's way
	_, err := reader.Exec(t.Context(), "SELECT FROM live.t")
	require.NoError(t, err)
	f.change("INSERT INTO t (id, at) VALUES (1, '1970-01-01 12:00Z')")
	require.NoError(t, reader.Rollback(t.Context()))
	require.EqualValues(t, 5, f.partitions(), "a stray date makes one")

	f.Exec("INSERT INTO t (id, at) VALUES (1, '2024-10-02 12:00Z'), (1, '2024-10-31 12:00Z')")
	f.configure("{every: month, time_zone: Europe/London, lateness: 36000d}", "")
	f.Refresh("p")
	require.Equal(t, append(append([]string{"t_p202410 09-30T23 10-24T23"}, days...), "t_p202410_2 10-29T00 11-01T00"), bounds()[1:])
	f.RequireSame("TABLE t", "TABLE live.t_active")
	require.EqualValues(t, 2*(7+1), f.Int("SELECT count(*) FROM pg_indexes WHERE schemaname = 'live'"), "each has the key's index and the spatial one")

	f.Configure("p: {source: {table: t}, target: {table: live.t}}")
	require.Contains(t, f.RefreshFails("p"), "nothing would make its partitions; put target.partition back")
}

func TestADateIsOfTheTimeZone(t *testing.T) {
	t.Parallel()
	const zone = "Pacific/Kiritimati" // 14 hours ahead
	f, name := fixture{rig.New(t)}, strings.Repeat("é", 28)
	f.Exec(`CREATE TABLE t (id integer, day date, geom geometry, PRIMARY KEY (day, id));
		INSERT INTO t SELECT i, (now() AT TIME ZONE '` + zone + `')::date + i FROM unnest('{-9, 0, 2}'::integer[]) i`)
	f.Configure("p: {source: {table: t}, target: {table: " + name + ", time_column: day, partition: {every: day, ahead: 0, time_zone: " + zone + "}}}")
	f.StartWorker()
	require.EqualValues(t, 1, f.Refresh("p").RowsLate)
	require.EqualValues(t, 2, f.change("UPDATE t SET geom = 'SRID=4326;POINT(1 1)'").Updated)

	_, p := f.pipeline()
	partitions, err := p.Target.Partitions(t.Context(), p.DB)
	require.NoError(t, err)
	require.Len(t, partitions, 2)
	today := f.Text("SELECT day FROM t WHERE id = 0")
	require.Equal(t, today, partitions[1].From.Format(time.DateOnly))
	require.Equal(t, strings.Repeat("é", 26)+"_p"+strings.ReplaceAll(today, "-", ""), partitions[1].Table.Name)
	require.Equal(t, []bool{true, false}, []bool{partitions[0].Closed, partitions[1].Closed})
}
