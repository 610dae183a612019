package shapefile

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/georefresh/georefresh/internal/record"
)

func TestValues(t *testing.T) {
	for _, c := range []struct {
		kind byte
		cell string
		gets record.Type
		text string
	}{
		{'C', " a b \x00junk", record.Text, "a b"},
		{'N', "  +007", record.Bigint, "7"},
		{'N', "*****", record.Bigint, ""},
		{'N', "99999999999999999999", record.Numeric, "99999999999999999999"},
		{'N', " 1,5", record.Double, "1.5"},
		{'N', " n/a", record.Text, "n/a"},
		{'F', "1.50000000000e+006", record.Double, "1500000"},
		{'F', "-inf", record.Double, "-Infinity"},
		{'I', "\xfe\xff\xff\xff", record.Bigint, "-2"},
		{'D', "00000000", record.Date, ""},
		{'D', "20230229", record.Text, "20230229"},
		{'L', "y", record.Boolean, "true"},
		{'L', "F", record.Boolean, "false"},
		{'L', "?", record.Boolean, ""},
	} {
		rows := table{row: []byte(c.cell), columns: []column{{name: "a", kind: c.kind, width: len(c.cell)}}}
		rows.useEncoding(decoder(unicode.UTF8))
		assert.Equal(t, []record.Field{{Name: "a", Type: c.gets, Text: c.text, Null: c.text == ""}}, rows.fields(), c.cell)
	}
}

func TestColumnsOfOneNameAreNumbered(t *testing.T) {
	f := fixture(t, "towns")
	f.replace(t, "a.dbf", "area", "NAME")
	assert.Equal(t, "NAME_2", f.read(t)[0].Fields[3].Name)
}

func TestEncodings(t *testing.T) {
	for name, c := range map[string]struct {
		first, last     string // the cells of two rows
		configured, cpg string
		language        byte
		want            string // of the first
	}{
		"valid UTF-8":                    {first: "Zürich", last: "ç", language: 87, want: "Zürich"},
		"a later row that is not":        {first: "\xc3\xbc", last: "\xe7a", want: "Ã¼"},
		"a letter cut at the cell's end": {first: "Zürich-Wes\xc3", want: "Zürich-Wes"},
		"a last letter in Windows-1252":  {first: "Le Grand Pr\xe9", want: "Le Grand Pré"},
		"the language byte":              {first: "\x8c\xa8\xe0", language: 101, want: "Мир"},
		"the .cpg before that":           {first: "\xcc\xe8\xf0", language: 101, cpg: "ANSI 1251\r\n", want: "Мир"},
		"the configuration before all":   {first: "\x93\x8c\x8b\x9e", cpg: "UTF-8", configured: "shift_jis", want: "東京"},
	} {
		f := fixture(t, "towns")
		pad := func(text string) string { return text + strings.Repeat(" ", 12-len(text)) }
		f.replace(t, "a.dbf", pad("Zürich"), pad(c.first))
		f.replace(t, "a.dbf", pad("Besançon"), pad(c.last))
		f["a.cpg"], f["a.dbf"][29] = []byte(c.cpg), c.language
		in := saved(t, f.zipped(t))
		in.Settings.Encoding = c.configured
		all, err := records(t, in)
		require.NoError(t, err, name)
		assert.Equal(t, c.want, all[0].Fields[1].Text, name)
	}
}
