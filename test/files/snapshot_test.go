package files

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSnapshotsOfCSV(t *testing.T) {
	t.Parallel()
	const header = "id,zip,at,lon,lat\n"
	const a = header + "1,01001,12:00:00.123456,1,2\n2,90210,13:00:00,3,4\n2,90211,13:00:00,3,4\n3,10001,14:00:00,5,6\n"
	const inA = "(1,01001,12:00:00.123456) (2,90210,13:00:00) (3,10001,14:00:00)"
	f := newFixture(t)
	f.configure("")
	f.StartWorker()
	require.Contains(t, f.RefreshFails("p"), "no file matches")

	f.drop("monday.csv", a)
	f.refresh(counts{Inserted: 3, Failed: 1})
	require.Equal(t, inA, f.rows("id, zip, at"))
	require.Contains(t, f.Text("SELECT reason FROM georefresh.dead_letter"), "an earlier row of the file has its key, 2")

	f.drop("tuesday.csv", header+"2,90210,13:00:00,3,4\n1,11001,12:00:00.123456,1,2\n")
	f.refresh(counts{Updated: 1, Deleted: 1})
	require.Equal(t, "text text", f.rows("pg_typeof(zip)"), "although no value has a leading zero now")

	f.drop("wednesday.csv", a)
	f.refresh(counts{Inserted: 1, Updated: 1, Failed: 1})
	require.Equal(t, inA, f.rows("id, zip, at"))

	f.drop("thursday.csv", header+"1,01001,12:00:00.123456,1,2\n2,902")
	require.Contains(t, f.RefreshFails("p"), "cut off")
	f.drop("thursday.csv", "id,at,lon,lat\n1,12:00:00,1,2\n")
	require.Contains(t, f.RefreshFails("p"), `column "zip"`)
	require.Equal(t, inA, f.rows("id, zip, at"))

	f.drop("thursday.csv", strings.ReplaceAll(strings.Replace(a, "2,90211,13:00:00,3,4\n", "", 1), "\n", "\r\n"))
	f.refresh(counts{})
	require.Zero(t, f.Int("SELECT count(*) FROM georefresh.dead_letter"))
}

func TestSnapshotsOfGeoJSON(t *testing.T) {
	t.Parallel()
	geometries := []string{
		`"Point","coordinates":[1,2]`, `"Point","coordinates":[1,2,0]`, `"Polygon","coordinates":[[[0,0],[1,0],[1,1]]]`, `"Point","coordinates":[NaN,2]`,
	}
	export := func(order ...int) string {
		var features []string
		for id, i := range order {
			features = append(features, fmt.Sprintf(`{"type":"Feature","id":%d,"properties":{"town":"T","plot":%d},"geometry":{"type":%s}}`, id, i, geometries[i]))
		}
		return `{"type":"FeatureCollection","features":[` + strings.Join(features, ",") + "]}"
	}
	f := newFixture(t)
	f.configure("key: [town, plot]")
	f.StartWorker()
	f.drop("a.geojson", export(0, 1, 2, 3))
	first := f.Refresh("p")
	require.Equal(t, []int64{3, 1, 1}, []int64{first.Inserted, first.Repaired, first.RowsFailed})
	require.Equal(t, "POINT Z (1 2 0) POINT(1 2) POLYGON((0 0,1 1,1 0,0 0))", f.rows("ST_AsText(ST_Normalize(geom)) COLLATE \"C\""))
	require.Contains(t, f.Text("SELECT reason FROM georefresh.dead_letter WHERE key = '{T,3}'"), "NaN")

	shuffled := export(2, 1, 0)
	f.drop("a.geojson", shuffled[:len(shuffled)-30])
	require.Contains(t, f.RefreshFails("p"), "a.geojson is cut off")
	f.drop("a.geojson", strings.Replace(shuffled, "{", `{"crs":"EPSG:12345",`, 1))
	require.Contains(t, f.RefreshFails("p"), "EPSG:12345, is not in spatial_ref_sys")
	f.drop("a.geojson", shuffled)
	f.refresh(counts{})
}

func TestAFirstLoadKeepsTheTextOfAnIllegibleRecord(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.configure("key: [id]")
	f.StartWorker()
	f.drop("a.geojsonl", `{"type":"Feature","id":1,"properties":{},"geometry":{"type":"Point","coordinates":[1,2]}}`+"\n{broken}\n")
	f.refresh(counts{Inserted: 1, Failed: 1})
	require.Equal(t, "{broken}", f.Text("SELECT payload->>'georefresh_raw' FROM georefresh.dead_letter"))
}

func TestAFirstLoadAfterAColumnsTypeWasEdited(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.drop("a.csv", "id,zip,lon,lat\n1,1001,1,2\n2,1002,3,4\n")
	for _, c := range []struct{ columns, target string }{{"{}", "a"}, {"{zip: text}", "a"}, {"{zip: text}", "t"}} {
		f.Configure("p: {source: {files: 'drop/*', key: [id], columns: " + c.columns + "}, target: {table: live." + c.target + "}}")
		stop := f.StartWorker()
		f.Refresh("p")
		stop()
	}
	require.Equal(t, "1001 1002", f.rows("zip"))
}
