package crs

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/format"
	"github.com/georefresh/georefresh/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func prjs(t testing.TB) map[int]string {
	text, err := os.ReadFile("testdata/esri.txt")
	require.NoError(t, err)
	all := map[int]string{}
	for line := range strings.Lines(string(text)) {
		number, wkt, _ := strings.Cut(line, " ")
		code, err := strconv.Atoi(number)
		require.NoError(t, err)
		all[code] = wkt
	}
	return all
}

func TestSRID(t *testing.T) {
	db, prj := testenv.NewDB(t), prjs(t)
	find := func(s Stated, configured int) (int, error) {
		return SRID(t.Context(), format.Input{Name: "a.zip", DB: db.Pool, Settings: config.Source{SRID: configured}}, s)
	}
	finds := func(want int, s Stated, configured int) {
		t.Helper()
		got, err := find(s, configured)
		assert.NoError(t, err)
		assert.Equal(t, want, got, s)
	}
	edit := func(code int, pairs ...string) Stated {
		wkt := strings.NewReplacer(pairs...).Replace(prj[code])
		require.NotEqual(t, prj[code], wkt)
		return Stated{WKT: wkt}
	}

	t.Run("by definition", func(*testing.T) {
		for code, wkt := range prj {
			finds(code, Stated{WKT: wkt}, 0)
		}
		finds(2263, edit(2263, `"US survey foot",0.304800609601219`, `"Foot_US",0.3048006096012192`, "41.0333333333333", "40.66666666666666", "40.6666666666667", "41.03333333333333"), 0)
		finds(27700, Stated{WKT: "\ufeff" + strings.ReplaceAll(prj[27700], ",", ",\r\n  ") + `,VERTCS["Newlyn",VDATUM["Ordnance_Datum_Newlyn"]]`}, 0)
		finds(3857, edit(3395, "WGS_1984_World_Mercator", "WGS_84_Pseudo_Mercator"), 0)
	})
	t.Run("by code", func(*testing.T) {
		finds(2154, Stated{Authority: "epsg", Code: 2154}, 0)
		finds(102003, Stated{WKT: `PROJCRS["A ""b""",BASEGEOGCRS["c",ID["EPSG",4269]],ID["ESRI",102003]]`}, 0)
		finds(27700, Stated{Authority: "EPSG", Code: 1 << 40, WKT: `COMPD_CS["a",` + prj[27700] + `,VERT_CS["b"]]`}, 0)
	})
	t.Run("with source.srid", func(*testing.T) {
		finds(3044, Stated{WKT: prj[25832]}, 3044) // which means the same
		finds(25832, Stated{WKT: prj[25832]}, 4326)
		finds(4326, Stated{WKT: `LOCAL_CS["site"]`}, 4326)
		finds(4326, Stated{}, 4326)
	})
	t.Run("never a guess", func(t *testing.T) {
		for _, s := range []Stated{
			edit(27700, "400000.0", "400000.1"),
			edit(27700, "0.9996012717", "0.9996"),
			edit(27700, "D_OSGB_1936", "D_Unknown_based_on_Airy_1830"),
			edit(27700, "Transverse_Mercator", "Cassini"),
			edit(27700, `"Meter",1.0]`, `"Meter",1.0],AXIS["X",WEST],AXIS["Y",SOUTH]`),
			edit(2263, "0.304800609601219", "0.3048"),
			edit(4326, "298.257223563", "0"),
			edit(3857, `"Auxiliary_Sphere_Type",0.0`, `"Auxiliary_Sphere_Type",2.0`),
			{Authority: "EPSG", Code: 1},
		} {
			_, err := find(s, 0)
			assert.ErrorContains(t, err, "which matches none in spatial_ref_sys; set source.srid", s)
			assert.True(t, fault.IsPermanent(err))
		}
		_, err := find(Stated{WKT: strings.Repeat("A[", 10_000)}, 0)
		assert.ErrorContains(t, err, "is not well-known text")
	})
}

func FuzzDefine(f *testing.F) {
	for _, wkt := range prjs(f) {
		f.Add(wkt)
	}
	known, _ := define(parse(prjs(f)[27700]))
	f.Fuzz(func(t *testing.T, wkt string) {
		d, _ := define(parse(wkt))
		require.Equal(t, d.equals(known), known.equals(d))
	})
}
