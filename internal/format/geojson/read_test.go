package geojson_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twpayne/go-geom/encoding/ewkbhex"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/format"
	"github.com/georefresh/georefresh/internal/format/geojson"
	"github.com/georefresh/georefresh/internal/record"
)

func input(open func() io.Reader) format.Input {
	return format.Input{Name: "a.json", Open: func() (io.ReadCloser, error) { return io.NopCloser(open()), nil }}
}

func whole(text string) format.Input {
	return input(func() io.Reader { return strings.NewReader(text) })
}

func trickled(text string) format.Input {
	return input(func() io.Reader { return iotest.OneByteReader(strings.NewReader(text)) })
}

// read gives each record as "id name geometry", or as "id at place" if it has a problem.
func read(t *testing.T, in format.Input) (records []string, err error) {
	err = geojson.Read(t.Context(), in, func(r record.Record) error {
		if r.Problem != "" {
			records = append(records, fmt.Sprintf("%s at %s %d", r.ID.Text, r.Place.Unit, r.Place.Number))
		} else {
			records = append(records, r.ID.Text+" "+r.Fields[0].Text+" "+ewkt(t, r.Geometry))
		}
		return nil
	})
	return records, err
}

const (
	one     = `{"type":"Feature","id":1,"properties":{"name":"Zürich \"]}"},"geometry":{"type":"Point","coordinates":[1,2]}}`
	two     = `{"geometry":null,"properties":{"name":"b\\","features":[],"crs":1},"id":2,"type":"Feature"}`
	opening = `{"type":"FeatureCollection","features":[`
	british = `"crs":{"type":"name","properties":{"name":"urn:ogc:def:crs:EPSG::27700"}}`

	first  = `1 Zürich "]} 4326;POINT (1 2)`
	second = `2 b\ `
)

func TestLayouts(t *testing.T) {
	collection := opening + one + "," + two + "]}"
	indented := strings.NewReplacer(`{"`, "{\n\"", `,"`, ",\n\"").Replace
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(collection)
	windows, _ := charmap.Windows1252.NewEncoder().String(collection)
	for name, text := range map[string]string{
		"collection":           collection,
		"as GDAL writes it":    opening + "\n" + one + ",\n" + two + "\n]\n}\n",
		"type last":            `{"bbox":[1,2,3,4],"features" : [` + one + "," + two + `],"crs":null,"type":"featurecollection"}`,
		"indented":             indented(collection),
		"array":                "[" + one + ",\n" + two + ",]",
		"lines":                one + "\r\n\r\n" + two,
		"lines with commas":    one + ",\n" + two + ",\n",
		"lines that end in CR": one + "\r" + two + "\r\x1a",
		"joined files":         "\uFEFF" + opening + one + "]}\n\uFEFF" + opening + two + "]}\n",
		"indented features":    indented(one) + "\n" + indented(two),
		"RFC 8142":             "\x1e" + one + "\n\x1e" + indented(two) + "\n",
		"remarks":              "```json\n// exported today\n" + collection + "\n# the end\n```\n",
		"UTF-16":               utf16,
		"Windows-1252":         windows,
	} {
		for _, in := range []format.Input{whole(text), trickled(text)} {
			records, err := read(t, in)
			require.NoError(t, err, name)
			assert.Equal(t, []string{first, second}, records, name)
		}
	}
	records, err := read(t, whole(opening+"]}"))
	require.NoError(t, err)
	assert.Empty(t, records)
}

func TestSRID(t *testing.T) {
	for text, want := range map[string]int{
		one:                                  2154,
		opening + one + "]}":                 2154,
		opening + one + "]," + british + "}": 27700,
		"{" + british + "," + opening[1:] + one + "]}": 27700,
	} {
		in := trickled(text)
		in.Settings = config.Source{SRID: 2154}
		records, err := read(t, in)
		require.NoError(t, err)
		assert.Contains(t, records[0], fmt.Sprintf(" %d;", want), text)
	}
}

func TestAColumnOfDatesReadsOtherSpellings(t *testing.T) {
	dated := func(dates ...string) format.Input {
		var text string
		for _, date := range dates {
			text += `{"id":1,"geometry":null,"properties":{"day":"` + date + `","note":"01/02/2020"}}`
		}
		in := whole(text)
		in.Known = func(name string) record.Type { return map[string]record.Type{"day": record.Date}[name] }
		return in
	}
	records, err := read(t, dated("01/02/2020", "2020-03-04", "31/01/2020", "soon"))
	require.NoError(t, err)
	assert.Equal(t, []string{"1 2020-02-01 ", "1 2020-03-04 ", "1 2020-01-31 ", "1 soon "}, records)

	_, err = read(t, dated("01/02/2020"))
	assert.ErrorContains(t, err, "01/02/2020")
	assert.True(t, fault.IsPermanent(err))
}

func TestBadFeatureCostsOneRow(t *testing.T) {
	for bad, id := range map[string]string{
		`{"type":"Feature","id":3,"properties":{"name":"cut`:                 "3",
		`{"type":"Feature","id":3,"properties":{"name":`:                     "3",
		`{"type":"Feature","id":3,"geometry":null},"properties":{"name":1}}`: "3",
		`{"type":"Feature","id":3,"geometry":{'x':1}}`:                       "3",
		`null`:     "",
		`not JSON`: "",
	} {
		for text, want := range map[string][]string{
			one + "\n" + bad + "\n" + two + "\n":                      {first, id + " at line 2", second},
			bad + "\n" + one + "\n" + two + "\n":                      {id + " at line 1", first, second},
			"\x1e" + one + "\n\x1e" + bad + "\x1e" + two + "\n":       {first, id + " at line 2", second},
			opening + "\n" + one + ",\n" + bad + ",\n" + two + "\n]}": {first, id + " at feature 2", second},
		} {
			records, err := read(t, trickled(text))
			require.NoError(t, err, text)
			assert.Equal(t, want, records, text)
		}
	}
}

func TestEveryCutIsRefused(t *testing.T) {
	for _, file := range []struct{ before, cut string }{
		{"", opening + one + "," + two + "]," + british + "}"},
		{"", opening + "\n" + one + ",\n" + two + "\n]}"},
		{"", "[" + one + "," + two + "]"},
		{one + "\n", two},
	} {
		for n := 1; n < len(file.cut); n++ {
			for _, after := range []string{"", "\n", "\x00\x00"} {
				text := file.before + file.cut[:n] + after
				_, err := read(t, whole(text))
				require.True(t, fault.IsPermanent(err), "%q: %v", text, err)
				if after == "" && file.cut[n-1] < 0x80 {
					require.ErrorContains(t, err, "cut off", text)
				}
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, cause := range map[string]string{
		"":                                      "a.json is empty",
		"\n \n":                                 "a.json is empty",
		"<html>\n<body>":                        "line 1 of a.json cannot be read: it begins with <html>",
		`{"error":{"code":498}}`:                `not GeoJSON: line 1: it has no "type"`,
		`[1,2]`:                                 "not GeoJSON: feature 1: it is 1",
		`{"type":"Topology","objects":{}}`:      `its type is "Topology"`,
		`{"type":"FeatureCollection"}`:          `no array "features"`,
		`{"features":[` + one + `]}`:            `no "type"`,
		`{"type":"Feature","features":[]}`:      `its type is "Feature"`,
		opening + `],"features":[` + one + `]}`: `"features" twice`,
		opening + one + `],"crs":{"type":"link","properties":{"href":"a.prj"}}}`: `a link to "a.prj"`,
		opening + one + `],"properties":{"exceededTransferLimit":true}}`:         "left features out",
		opening + one + "]}\n]}": "line 2 of a.json",
		opening + "\n" + `{"id":1,"name":"a` + "\n" + `"},` + two + "]}": "line 2 of a.json",
		strings.Repeat("[", 5000): "limit of 100 levels",
	} {
		_, err := read(t, whole(text))
		assert.ErrorContains(t, err, cause, text)
		assert.True(t, fault.IsPermanent(err), text)
	}
}

type endless struct{ read int }

func (e *endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = 'a'
	}
	e.read += len(p)
	return len(p), nil
}

func TestEndlessFeatureIsRefused(t *testing.T) {
	var filler endless
	in := input(func() io.Reader { return io.MultiReader(strings.NewReader(one+"\n"+`{"a":"`), &filler) })
	in.Settings.Encoding = "utf-8"
	_, err := read(t, in)
	assert.ErrorContains(t, err, "line 2 of a.json cannot be read: it is larger than the limit of 32 MB")
	assert.Less(t, filler.read, 2*record.MaxBytes)
}

func TestFailedReadIsNoFaultOfTheFile(t *testing.T) {
	failure := errors.New("the disk is gone")
	in := input(func() io.Reader {
		return io.MultiReader(strings.NewReader(strings.Repeat(one+"\n", 100)+two[:20]), iotest.ErrReader(failure))
	})
	in.Settings.Encoding = "utf-8"
	_, err := read(t, in)
	assert.Equal(t, failure, err)
}

func FuzzRead(f *testing.F) {
	f.Add(opening + "\n" + one + ",\n" + two + "\n]," + british + "}")
	f.Add(one + "\n\x1e" + two + "\n" + shape("MultiPolygon", `[[[[0,0,1],[1,"0"],[1,1e3,NaN,4]]]]`))
	f.Add(`[{"type":"GeometryCollection","geometries":[` + shape("Point", "[]") + "," + shape("LineString", "[[1,2],[3,4]]") + `]}]`)
	f.Fuzz(func(t *testing.T, text string) {
		var seen [2]bytes.Buffer
		for i, in := range []format.Input{whole(text), trickled(text)} {
			in.Settings.Encoding = "utf-8"
			err := geojson.Read(t.Context(), in, func(r record.Record) error {
				fmt.Fprintln(&seen[i], r)
				if r.Geometry != "" {
					_, err := ewkbhex.Decode(r.Geometry)
					require.NoError(t, err)
				}
				return nil
			})
			require.True(t, err == nil || fault.IsPermanent(err), err)
			fmt.Fprintln(&seen[i], err)
		}
		require.Equal(t, seen[0].String(), seen[1].String(), "how the bytes arrive must not matter")
	})
}

func BenchmarkRead(b *testing.B) {
	ring := strings.Repeat("[-122.419416,37.774929],", 12) + "[-122.419416,37.774929]"
	feature := `{"type":"Feature","id":123456,"properties":{"name":"Parcel 123456","area":1234.5,"zone":"R2"},"geometry":` + shape("Polygon", "[["+ring+"]]") + "}"
	const features = 10_000
	text := opening + strings.Repeat(feature+",\n", features) + "]}"
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		require.NoError(b, geojson.Read(context.Background(), whole(text), func(record.Record) error { return nil }))
	}
	b.ReportMetric(float64(b.N*features)/b.Elapsed().Seconds(), "features/s")
}
