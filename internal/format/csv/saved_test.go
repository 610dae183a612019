package csv

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/format/spatial"
	"github.com/georefresh/georefresh/internal/record"
)

const (
	cleanHeader = "id,name,zip,lon,lat,height,opened,open\n"
	cleanRows   = "1,Café du Nord,01001,2.3522,48.8566,1234.5,2024-01-31,true\n" +
		"2,King's Cross,10115,-0.1276,51.5072,-3.25,2023-07-04,false\n" +
		"3,Zürich,80331,,,,,\n"
	clean = cleanHeader + cleanRows
)

var cleanTypes = types{
	"id": record.Bigint, "name": record.Text, "zip": record.Text, "lon": record.Double, "lat": record.Double,
	"height": record.Double, "opened": record.Date, "open": record.Boolean,
}

func TestACleanFile(t *testing.T) {
	records := read(t, clean, config.Source{}, nil)
	assert.Equal(t, []string{
		"id=1:bigint|name=Café du Nord:text|zip=01001:text|lon=2.3522:double precision|lat=48.8566:double precision|" +
			"height=1234.5:double precision|opened=2024-01-31:date|open=true:boolean " + spatial.Point(2.3522, 48.8566, 4326),
		"id=2:bigint|name=King's Cross:text|zip=10115:text|lon=-0.1276:double precision|lat=51.5072:double precision|" +
			"height=-3.25:double precision|opened=2023-07-04:date|open=false:boolean " + spatial.Point(-0.1276, 51.5072, 4326),
		"id=3:bigint|name=Zürich:text|zip=80331:text|lon=NULL:|lat=NULL:|height=NULL:|opened=NULL:|open=NULL:",
	}, show(records))
	assert.Equal(t, "a.csv, line 4", records[2].Place.String())
	assert.True(t, records[2].Whole)
}

func replace(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }

func sub(text, pattern, with string) string {
	return regexp.MustCompile(pattern).ReplaceAllString(text, with)
}

func encode(e encoding.Encoding, text string) string {
	encoded, err := e.NewEncoder().String(text)
	if err != nil {
		panic(err)
	}
	return encoded
}

// saved has the clean file as people and their programs save it.
func saved() map[string]string {
	const day = `(\d{4})-(\d\d)-(\d\d)`
	german := replace(clean, ",", ";", ".", ",")
	return map[string]string{
		"semicolons":             replace(clean, ",", ";"),
		"pipes":                  replace(clean, ",", "|"),
		"a sep line":             "sep=^\r\n" + replace(clean, ",", "^"),
		"a sep line saved again": "\"sep=;\";;;;;;;\n" + german,
		"CR":                     replace(clean, "\n", "\r"),
		"mixed line ends":        replace(clean, "true\n", "true\r\n", "false\n", "false\r\r\n"),
		"no last line end":       strings.TrimSpace(clean),
		"the end of DOS":         clean + "\x1a",
		"Excel's UTF-8":          "\ufeff" + replace(clean, "\n", "\r\n"),
		"Excel's Unicode text":   encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), replace(clean, ",", "\t", "\n", "\r\n")),
		"Excel in German":        encode(charmap.Windows1252, sub(replace(german, "1234", "1.234", "true", "WAHR", "false", "FALSCH"), day, "$3.$2.$1")),
		"Excel in America":       replace(clean, "2024-01-31", "1/31/24", "2023-07-04", "7/4/23", "1234.5", `"1,234.5"`, "true", "TRUE", "-3.25", "(3.25)"),
		"French grouping":        replace(german, "1234", "1\u202f234"),
		"quoted decimal commas":  sub(clean, `(-?\d+)\.(\d+)`, `"$1,$2"`),
		"the day first":          sub(clean, day, "$3/$2/$1"),
		"named months":           replace(clean, "2024-01-31", "31-Jan-24", "2023-07-04", `"July 4, 2023"`),
		"all quoted":             `"` + strings.TrimSuffix(replace(clean, ",", `","`, "\n", "\"\n\""), `"`),
		"spaces after commas":    replace(clean, ",", ", ", "Zürich", `"Zürich"`),
		"spaces in the rows":     cleanHeader + replace(cleanRows, ",", ", "),
		"aligned columns":        replace(clean, ",", "   ,"),
		"a padded header":        strings.ToUpper(replace(cleanHeader, ",", "\u00a0, ")) + cleanRows,
		"a title":                "Shops; lat, long and more,,,,,,,\n,,,,,,,\n" + clean,
		"comments":               "# Exported: 2024-02-01\n# columns, lon, lat\n" + clean + "# the end\n",
		"a commented header":     "# " + clean,
		"groups above":           "Shop,,,Geometry,,Details,,\n" + clean,
		"units below":            cleanHeader + ",,,degrees,degrees,m,-,\n" + cleanRows,
		"a code fence":           "```csv\n" + clean + "```",
		"empty rows":             "\n" + replace(clean, "true\n", "true\n\n  \n,,,,,,,\n") + ",,,,,,,\n,,",
		"empty columns":          sub(clean, `(?m)^(.+)$`, ",$1,,"),
		"all of a sheet's width": replace(clean, "\n", strings.Repeat(",", 16_000)+"\n"),
		"rows ending in commas":  cleanHeader + replace(cleanRows, "\n", ",\n"),
		"a header ending in one": replace(cleanHeader, "\n", ",\n") + cleanRows,
		"joined files":           replace(clean, "true\n", "true\n\ufeff"+strings.ToUpper(cleanHeader)),
		"protected codes":        replace(clean, "01001", `="01001"`, "10115", `"=""10115"""`, "80331", "'80331", "-0.1276", "'-0.1276"),
		"markers of NULL":        replace(clean, ",,,,,", `,NA,NULL,#N/A,\N,-`),
	}
}

func TestAFileAsPeopleSaveItLoadsLikeTheCleanOne(t *testing.T) {
	want := show(read(t, clean, config.Source{}, nil))
	for name, text := range saved() {
		t.Run(name, func(t *testing.T) {
			require.NotEqual(t, clean, text)
			assert.Equal(t, want, show(read(t, text, config.Source{}, nil)), "as the first file")
			assert.Equal(t, want, show(read(t, text, config.Source{}, cleanTypes)), "after the clean one")
		})
	}
}

func TestAKnownTextColumnKeepsItsText(t *testing.T) {
	texts := []string{"1,5", "NA", "TRUE", " padded ", "01/02/2024", "1.10", "'s-Hertogenbosch", `12" pipe`, `"Big" Apple`, "=1+1"}
	file := "note;lon;lat\n" + strings.Join(texts, ";1;2\n") + ";1;2\n"
	assert.Equal(t, texts, values(read(t, file, config.Source{}, types{"note": record.Text}), "note"))
}

func TestQuotesMakeAnEmptyTextOnlyWhereTheyAreAChoice(t *testing.T) {
	assert.Equal(t, []string{"", "NULL", "a"}, values(read(t, "n,x,y\n\"\",1,2\n,1,2\na,1,2\n", config.Source{}, nil), "n"))
	assert.Equal(t, []string{"NULL", "a"}, values(read(t, "n,x,y\n\"\",1,2\n\"a\",1,2\n", config.Source{}, nil), "n"))
}

func TestWellKnownTextIsTheGeometryAndNoColumn(t *testing.T) {
	file := "id;WKT\n1;LINESTRING(0 0,1 1)\n2;SRID=3857;POINT(1 2)\n3;\"SRID=3857;POINT(1 2)\"\n4;NULL\n5;somewhere\n"
	assert.Equal(t, []string{
		"id=1:bigint SRID=27700;LINESTRING(0 0,1 1)",
		"id=2:bigint  the header has 2 fields, and the row has 3",
		"id=3:bigint SRID=3857;POINT(1 2)",
		"id=4:bigint",
		`id=5:bigint  the geometry "somewhere" is neither WKT nor WKB in hex`,
	}, show(read(t, file, config.Source{SRID: 27700}, nil)))
	assert.Equal(t, []string{"SRID=4326;LINESTRING(0 0,1 1)"}, show(read(t, "wkt\nLINESTRING(0 0,1 1)\n", config.Source{}, nil)))
}

func TestAColumnWithNoNameIsCalledByItsPlace(t *testing.T) {
	assert.Equal(t, []string{"0", "1"}, values(read(t, ",lon,lat\n0,1,2\n1,3,4\n", config.Source{}, nil), "column_1"))
	assert.Equal(t, []string{"NULL"}, values(read(t, "lon,lat,\n1,2\n", config.Source{}, types{"column_3": record.Text}), "column_3"))
}

func TestAFirstRowOfWordsIsNotTakenForUnits(t *testing.T) {
	assert.Equal(t, []string{"Atlantis", "Paris"}, values(read(t, "n,name,lon,lat\n,Atlantis,,\n1,Paris,3,4\n", config.Source{}, nil), "name"))
	assert.Equal(t, []string{"Atlantis", "7"}, values(read(t, "name,n,lon,lat\nAtlantis,,,\n7,2,3,4\n", config.Source{}, nil), "name"))
}

func TestAHeaderAloneIsAnEmptyLayer(t *testing.T) {
	assert.Empty(t, read(t, cleanHeader, config.Source{}, cleanTypes))
}

func TestSettingsSettleWhatAFileLeavesOpen(t *testing.T) {
	for name, c := range map[string]struct {
		file string
		csv  config.CSV
		want string
	}{
		"separator": {"v lon lat\na 1 2\n", config.CSV{Separator: " "}, "a"},
		"point":     {"v;lon;lat\n1,234;1;2\n", config.CSV{Decimal: "point"}, "1234"},
		"comma":     {"v;lon;lat\n1,234;1;2\n", config.CSV{Decimal: "comma"}, "1.234"},
		"dates":     {"v,lon,lat\n01/02/2024,1,2\n", config.CSV{Dates: "mdy"}, "2024-01-02"},
		"nulls":     {"v,lon,lat\n-9999,1,2\n", config.CSV{Nulls: []string{"-9999"}}, "NULL"},
		"header":    {"a,b,c,lon,lat\nv,lon,lat\na,1,2\n", config.CSV{Header: 2}, "a"},
		"names":     {"n,n,X,Y\na,b,1,2\n", config.CSV{Header: 1, Names: []string{"u", "v", "lon", "lat"}}, "b"},
		"no header": {"a;1,5;2\n", config.CSV{Names: []string{"v", "lon", "lat"}}, "a"},
	} {
		records := read(t, c.file, config.Source{CSV: c.csv}, nil)
		require.Equal(t, []string{c.want}, values(records, "v"), name)
		assert.Empty(t, records[0].Problem, name)
	}
}
