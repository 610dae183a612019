package shapefile

import (
	"bytes"
	"encoding/binary"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twpayne/go-geom/encoding/ewkbhex"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/record"
	"github.com/georefresh/georefresh/internal/testenv"
)

func TestALayerWithItsPrjAndCpg(t *testing.T) {
	in := input(fixtures, config.Source{Layer: "Towns"})
	in.DB = testenv.NewDB(t).Pool
	all, err := records(t, in)
	require.NoError(t, err)
	require.Len(t, all, 3)

	assert.Equal(t, []record.Field{
		{Name: "code", Type: record.Text, Text: "01001"},
		{Name: "name", Type: record.Text, Text: "Zürich"},
		{Name: "people", Type: record.Bigint, Text: "421878"},
		{Name: "area", Type: record.Double, Text: "87.88"},
		{Name: "founded", Type: record.Date, Text: "1218-02-18"},
	}, all[0].Fields)
	for i, f := range all[1].Fields[1:] {
		assert.Equal(t, record.Field{Name: f.Name, Type: all[0].Fields[i+1].Type, Null: true}, f)
	}
	assert.Equal(t, "-9007199254740993", all[2].Fields[2].Text)
	assert.Equal(t, record.Field{Name: "fid", Type: record.Bigint, Text: "2"}, all[2].ID)
	assert.Equal(t, "layers.zip, feature 3", all[2].Place.String())
	point, err := ewkbhex.Decode(all[0].Geometry)
	require.NoError(t, err)
	assert.Equal(t, 27700, point.SRID())

	in.Settings.Layer = ""
	_, err = records(t, in)
	assert.ErrorContains(t, err, "layers.zip has 14 layers: ")
	assert.ErrorContains(t, err, `"layers/towns"`)
	in.Settings.Layer = "roads"
	_, err = records(t, in)
	assert.ErrorContains(t, err, `has no layer "roads", only "layers/`)
}

func TestZipsAsPeopleMakeThem(t *testing.T) {
	f := fixture(t, "towns")
	want := f.read(t)
	assert.Equal(t, want, files{
		`My Data\TOWNS.SHP`: f["a.shp"], `My Data\Towns.Dbf`: f["a.dbf"], "My Data/readme.txt": nil,
		"__MACOSX/My Data/TOWNS.SHP": nil, "My Data/._TOWNS.SHP": nil,
	}.read(t))
}

func TestALayerEditedInPlace(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	f := fixture(t, "towns")
	f.replace(t, "a.dbf", " 01002", "*01002")
	binary.BigEndian.PutUint32(f["a.shx"][headerBytes:], uint32(len(f["a.shp"])/2))
	f["a.shp"] = append(f["a.shp"], slices.Concat([]byte{0, 0, 0, 1, 0, 0, 0, 10}, pack(t, int32(kindPoint), []float64{7, 8}))...)

	all := f.read(t)
	require.Len(t, all, 2)
	assert.Equal(t, []string{"POINT (7 8)", "01001"}, []string{asText(t, all[0].Geometry), all[0].Fields[0].Text})
	assert.Equal(t, []string{"POINT (1 2)", "01003"}, []string{asText(t, all[1].Geometry), all[1].Fields[0].Text})
	left, err := os.ReadDir(temporary)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestABadShapeCostsOneFeature(t *testing.T) {
	f := fixture(t, "towns")
	delete(f, "a.shx")
	f["a.shp"][headerBytes+entryBytes] = 99
	const second = headerBytes + entryBytes + 20
	binary.BigEndian.PutUint32(f["a.shp"][second+4:], record.MaxBytes/2+2)
	f["a.shp"] = slices.Insert(f["a.shp"], second+entryBytes, make([]byte, record.MaxBytes)...)
	binary.BigEndian.PutUint32(f["a.shp"][24:], uint32(len(f["a.shp"])/2))

	var got []string
	for _, r := range f.read(t) {
		got = append(got, r.Fields[0].Text+" "+r.Problem+asText(t, r.Geometry))
	}
	assert.Equal(t, []string{"01001 its shape has the unknown type 99", "01002 its shape has over 32 MiB", "01003 POINT (1 2)"}, got)
}

func TestRefusals(t *testing.T) {
	refused := func(data []byte, want string) {
		t.Helper()
		_, err := records(t, saved(t, data))
		assert.ErrorContains(t, err, want)
		assert.True(t, fault.IsPermanent(err), want)
	}
	for want, spoil := range map[string]func(files){
		"a.shp in drop.zip has no .dbf":                  func(f files) { delete(f, "a.dbf") },
		"has no .shp among its files":                    func(f files) { delete(f, "a.shp") },
		"does not begin as a Shapefile does":             func(f files) { f["a.shp"] = f["a.dbf"] },
		"a.shp in drop.zip is cut off after 140 of":      func(f files) { f["a.shp"] = f["a.shp"][:140] },
		"a.shx in drop.zip is cut off":                   func(f files) { f["a.shx"] = f["a.shx"][:50] },
		"a.dbf in drop.zip is cut off after 2 of its 3":  func(f files) { f["a.dbf"] = f["a.dbf"][:len(f["a.dbf"])-9] },
		"after 3 of its 4278190083 rows":                 func(f files) { f["a.dbf"][7] = 0xff },
		"has more shapes than the 2 rows":                func(f files) { f["a.dbf"][4] = 2 },
		"has 2 shapes, but its .dbf has 3 rows":          func(f files) { f["a.shx"][27] -= entryBytes / 2 },
		"the shape at byte 100 does not fit":             func(f files) { f["a.shp"][headerBytes+4] = 0x7f },
		"does not belong to its .shx":                    func(f files) { f["a.shx"][headerBytes] = 1 },
		"is no dBase table":                              func(f files) { f["a.dbf"][10] = 1 },
		`the column "code" of the dBase type 'M'`:        func(f files) { f["a.dbf"][blockBytes+11] = 'M' },
		`unknown encoding "Klingon"; name one in source`: func(f files) { f["a.cpg"] = []byte("Klingon") },
		"has over 1000 columns": func(f files) {
			header := pack(t, [8]byte{3}, uint16(1002*blockBytes), uint16(2000), [20]byte{})
			f["a.dbf"] = append(header, bytes.Repeat(pack(t, [32]byte{0: 'a', 11: 'C', 16: 1}), 1001)...)
		},
	} {
		f := fixture(t, "towns")
		spoil(f)
		refused(f.zipped(t), want)
	}

	f := fixture(t, "towns")
	whole := f.zipped(t)
	refused(f["a.shp"], "zip it with its .dbf and .prj")
	refused(whole[:len(whole)-30], "drop.zip is cut off or damaged")
	refused(bytes.Replace(whole, []byte("01003"), []byte("01004"), 1), "a.dbf in drop.zip is cut off or damaged: zip: checksum error")

	in := saved(t, whole)
	in.Settings.SRID = 0
	_, err := records(t, in)
	assert.EqualError(t, err, "drop.zip does not say which CRS it is in; set source.srid to the SRID of its coordinates")
}

func FuzzRead(f *testing.F) {
	for _, layer := range []string{"towns", "polygon"} {
		seed := fixture(f, layer)
		f.Add(seed["a.shp"], seed["a.shx"], seed["a.dbf"])
	}
	f.Fuzz(func(t *testing.T, shp, shx, dbf []byte) {
		members := files{"a.shp": shp, "a.dbf": dbf}
		if len(shx) > 0 {
			members["a.shx"] = shx
		}
		if _, err := records(t, saved(t, members.zipped(t))); err != nil {
			require.True(t, fault.IsPermanent(err), err)
		}
	})
}
