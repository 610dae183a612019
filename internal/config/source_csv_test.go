package config_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/georefresh/georefresh/internal/config"
)

func TestCSVSettings(t *testing.T) {
	with := func(keys string) string {
		return head + "    source: {files: a.csv, " + keys + "}\n    target: {table: t}\n"
	}
	s := parse(t, with("encoding: 1252, csv: {separator: tab, header: 3, decimal: comma, dates: dmy, nulls: [-9999]}")).Source
	assert.Equal(t, config.CSV{Separator: "tab", Header: 3, Decimal: "comma", Dates: "dmy", Nulls: []string{"-9999"}}, s.CSV)
	assert.EqualValues(t, '\t', s.CSV.SeparatorByte())

	for keys, want := range map[string]string{
		"encoding: klingon":      "source.encoding",
		"csv: {separator: '||'}": "source.csv.separator",
		"csv: {header: 0}":       "source.csv.header",
		"csv: {names: [a, a]}":   "source.csv.names",
		"csv: {decimal: dot}":    "source.csv.decimal",
		"csv: {dates: us}":       "source.csv.dates",
	} {
		_, err := config.Parse("georefresh.yml", []byte(with(keys)))
		assert.ErrorContains(t, err, want)
	}
}
