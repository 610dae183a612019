// Package csv tests CSV files from end to end.
package csv

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/charmap"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type fixture struct{ *rig.Rig }

func start(t *testing.T, keys string) fixture {
	f := fixture{rig.New(t)}
	f.configure(keys)
	f.StartWorker()
	return f
}

func (f fixture) configure(keys string) {
	f.Configure("p:\n\tsource: {files: layer.csv, settle: 0s, " + keys + "}\n\ttarget: {table: live.t}")
}

func (f fixture) save(text string) {
	require.NoError(f.T, os.WriteFile(filepath.Join(f.Dir, "layer.csv"), []byte(text), 0o600))
}

type counts struct{ Inserted, Updated, Deleted, Failed int64 }

func (f fixture) load(text string, want counts) {
	f.T.Helper()
	f.save(text)
	r := f.Refresh("p")
	require.Equal(f.T, want, counts{r.Inserted, r.Updated, r.Deleted, r.RowsFailed})
}

func (f fixture) rows(columns string) []string {
	return f.Texts("SELECT concat_ws(' ', " + columns + ") FROM live.t_active ORDER BY id")
}

func TestASuppliersFilesNightAfterNight(t *testing.T) {
	t.Parallel()
	const header = "id,name,zip,height,opened,opens,open,lon,lat\n"
	f := start(t, "")
	f.load(header+
		"1,Café,01001,1234.5,2024-01-31,12:00:00.123456,true,2.35,48.85\n"+
		"2,Zürich,80331,-3,2024-02-01,08:30:00,false,8.54,47.37\n", counts{Inserted: 2})
	require.Equal(t, []string{"bigint text double precision date time without time zone boolean POINT(2.35 48.85)"},
		f.rows("pg_typeof(id), pg_typeof(zip), pg_typeof(height), pg_typeof(opened), pg_typeof(opens), pg_typeof(open), ST_AsText(geom)")[:1])

	t.Log("the same rows, saved by Excel in German, write nothing")
	excel, err := charmap.Windows1252.NewEncoder().String("Läden;;;;;;;;\r\n\r\nID ;Name;ZIP;Height;Opened;Opens;Open;Lon;Lat\r\n" +
		"1;Café;=\"01001\";1.234,50;31.01.2024;12:00:00,123456;WAHR;2,35;48,85\r\n" +
		"2;Zürich;80331;-3,00;01.02.2024;08:30;FALSCH;8,54;47,37\r\n;;;;;;;;\r\n")
	require.NoError(t, err)
	f.load(excel, counts{})

	t.Log("a cut-off file deletes nothing")
	f.save(header + "1,Café,010")
	require.Contains(t, f.RefreshFails("p"), "layer.csv: line 2: the file looks cut off")

	t.Log("a row with a field too many keeps its last good version")
	f.load(header+
		"1,Café, Bar,01001,1234.5,2024-01-31,12:00:00.123456,true,2.35,48.85\n"+
		"2,Zürich,8001,NA,2024-02-01,08:30:00,false,8.54,47.37\n", counts{Updated: 1, Failed: 1})
	require.Equal(t, []string{"Café 01001 1234.5 12:00:00.123456", "Zürich 8001 08:30:00"}, f.rows("name, zip, height, opens"))
	require.Contains(t, f.Text("SELECT d::text FROM georefresh.dead_letter d"), "1,Café, Bar,01001")
}

func TestWellKnownTextAndAnAmbiguousDate(t *testing.T) {
	t.Parallel()
	const file = "id\tday\tWKT\n" +
		"1\t01/02/2024\tLINESTRING(0 0,111319.49079327357 0)\n" +
		"2\t03/04/2024\tSRID=3857;POINT(0 0)\n" +
		"3\t\t0101000000000000000000F03F0000000000000040\n" +
		"4\t\tPOLYGON((0 0\n"
	f := start(t, "srid: 3857")
	f.save(file)
	require.Regexp(t, `line 2: "01/02/2024" in the column "day" .*source.csv.dates`, f.RefreshFails("p"))

	f.configure("srid: 3857, csv: {dates: dmy}")
	f.load(file, counts{Inserted: 3, Failed: 1})
	require.Equal(t, []string{"2024-02-01 LINESTRING(0 0,1 0)", "2024-04-03 POINT(0 0)", "POINT(0.000009 0.000018)"}, f.rows("day, ST_AsText(geom, 6)"))
}
