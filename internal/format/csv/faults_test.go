package csv

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/record"
)

func TestABadRowCostsOneRow(t *testing.T) {
	for row, problem := range map[string]string{
		"2,b,1,2":              "the header has 5 fields, and the row has 4",
		"2,b,1,2,many,more":    "the header has 5 fields, and the row has 6",
		"2,b, and c,1,2,":      "the header has 5 fields, and the row has 6",
		"2,b,1,,many":          "the latitude is empty",
		"2,b,east,2,many":      `the longitude "east" is not a number`,
		"2,b,inf,2,many":       `the longitude "inf" is not a number`,
		`2,"b,1,2,many`:        "a quote that is neither doubled nor at its end",
		`2,"a \"b\"",1,2,many`: "a quote that is neither doubled nor at its end",
	} {
		records := read(t, "id,name,lon,lat,n\n1,\"a\na\",1,2,3\n"+row+"\n3,\"c\",1,2,3\n", config.Source{}, nil)
		require.Len(t, records, 3, row)
		bad := records[1]
		assert.Contains(t, bad.Problem, problem)
		assert.Equal(t, row, string(bad.Raw))
		assert.EqualValues(t, 4, bad.Place.Number)
		assert.Equal(t, record.Field{Name: "id", Text: "2", Type: record.Bigint}, bad.Fields[0], "the key keeps the last good version")
		assert.Empty(t, records[0].Problem+records[2].Problem)
		assert.Equal(t, record.Bigint, records[2].Fields[4].Type, "it decides no type")
	}
}

func TestARowOfTotalsIsNoFeature(t *testing.T) {
	records := read(t, "name,lon,lat\nShell,1.5,2\nEsso,3,4\nTotal,5,6\nTotal,9.5,12\n", config.Source{}, nil)
	assert.Empty(t, records[2].Problem)
	assert.Equal(t, "it is a row of totals", records[3].Problem)

	records = read(t, "id,n,wkt\n1,2,POINT(1 2)\n2,3,POINT(1 2)\nTotal,5,\n", config.Source{}, nil)
	assert.Equal(t, record.Bigint, records[0].Fields[0].Type)
	assert.Equal(t, "it is a row of totals", records[2].Problem)
}

func TestAFileIsRefusedWithItsCauseAndRemedy(t *testing.T) {
	wide := "lon,lat"
	for i := range record.MaxColumns - 1 {
		wide += fmt.Sprint(",c", i)
	}
	for file, want := range map[string]string{
		"":                                    "the file is empty",
		"Shops\n\nid;name\n1;a\n":             `line 3: no column holds the geometry: the names looked for are longitude, lon, .* the columns are "id", "name"; .*source.longitude`,
		"lon,lat,wkt\n":                       `line 1: the geometry may be in "lon" and "lat", or in "wkt"; .*source.geometry`,
		"n,lon,lat,N \n":                      `line 1: two columns have the name "N"; .*source.csv.names`,
		"d,lon,lat\n1/1/24,1,2\n1/2/24,1,2\n": `line 3: "1/2/24" in the column "d" may have the day or the month first; set source.csv.dates`,
		"n,lon,lat\n\"1,234\",1.5,2\n":        `line 2: "1,234" in the column "n" may have decimals or thousands; set source.csv.decimal`,
		"n,lon,lat\nZürich,1,2\nZ\xfcrich,1,2\n": `line 3 is not UTF-8 .*source.encoding`,
		"lon,lat\n1,2\nlat,lon\n2,1\n":           "line 3 repeats the header with its columns in another order",
		wide + "\n":                              "line 1 has over 1000 columns",
		wide + strings.Repeat(",c", 5000) + "\n": "line 1 has over 1000 columns",

		"lon,lat,na":                      "line 1: the file looks cut off: the header has no line end",
		"lon,lat,n\n1,2,a\n1,2":           "line 3: the file looks cut off: the last row has 2 of 3 fields",
		"lon,lat,n\n1,2,a\n1,2,\"b\nc\n":  "line 3: the file looks cut off: a quote is never closed",
		"n,lon,lat\na,1,2\nb,1,":          `line 3: the file looks cut off: it ends with "" in the column "lat"`,
		"n,wkt\na,POINT(1 2":              `line 2: the file looks cut off: it ends with "POINT\(1 2"`,
		"lon,lat,day\n1,2,2024-01-":       `line 2: the file looks cut off: it ends with "2024-01-"`,
		"lon,lat,n\n1,2,éé\n1,2,\xe4\xb8": "line 3 is not UTF-8",
		"lon,lat,n\n1,2,éé\n1,2,\xc3":     "line 3: the file looks cut off: it ends within a character",
	} {
		records, err := collect(input(file, config.Source{}, types{"day": record.Date}))
		require.Error(t, err, want)
		assert.Regexp(t, "^a.csv: "+want, err.Error())
		assert.True(t, fault.IsPermanent(err), want)
		assert.Empty(t, records, want)
	}
}

// endless repeats one byte for ever.
type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

func following(head string, rest io.Reader) func() (io.ReadCloser, error) {
	return func() (io.ReadCloser, error) { return io.NopCloser(io.MultiReader(strings.NewReader(head), rest)), nil }
}

func TestARowPastTheLimitIsRefusedWithoutReadingOn(t *testing.T) {
	in := input("", config.Source{}, nil)
	in.Open = following("lon,lat,n\n1,2,", endless('a'))
	_, err := collect(in)
	require.ErrorContains(t, err, "line 2 starts a row of over 32 MiB")

	in.Open = following("\ufefflon,lat,n\n1,2,\"", endless('\n'))
	_, err = collect(in)
	require.ErrorContains(t, err, "line 2 starts a row of over 32 MiB")
}

func TestAFailedReadIsNoEndOfFile(t *testing.T) {
	in := input("", config.Source{}, nil)
	in.Open = following("\ufefflon,lat\n"+strings.Repeat("1,2\n", headBytes/3), iotest.ErrReader(io.ErrUnexpectedEOF))
	_, err := collect(in)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

func TestReadingEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	err := Read(ctx, input("lon,lat\n"+strings.Repeat("1,2\n", 50_000), config.Source{}, nil), func(record.Record) error {
		cancel()
		return nil
	})
	require.ErrorIs(t, err, context.Canceled)
}
