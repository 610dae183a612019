package csv

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/format"
	"github.com/georefresh/georefresh/internal/record"
)

type types = map[string]record.Type

func input(text string, s config.Source, known types) format.Input {
	return format.Input{
		Name:     "a.csv",
		Open:     func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil },
		Settings: s,
		Known:    func(name string) record.Type { return known[record.Fold(name)] },
	}
}

func collect(in format.Input) (records []record.Record, err error) {
	err = Read(context.Background(), in, func(r record.Record) error {
		r.Fields = slices.Clone(r.Fields)
		records = append(records, r)
		return nil
	})
	return records, err
}

func read(t *testing.T, text string, s config.Source, known types) []record.Record {
	t.Helper()
	records, err := collect(input(text, s, known))
	require.NoError(t, err)
	return records
}

// show writes what an inbox would keep of records.
func show(records []record.Record) (lines []string) {
	for _, r := range records {
		var fields []string
		for _, f := range r.Fields {
			if f.Null {
				f.Text = "NULL"
			}
			fields = append(fields, fmt.Sprintf("%s=%s:%s", record.Fold(f.Name), f.Text, f.Type.Name()))
		}
		lines = append(lines, strings.TrimSpace(strings.Join(fields, "|")+" "+r.Geometry+" "+r.Problem))
	}
	return lines
}

// values returns one field of each record.
func values(records []record.Record, name string) (texts []string) {
	for _, r := range records {
		for _, f := range r.Fields {
			if f.Name == name && f.Null {
				texts = append(texts, "NULL")
			} else if f.Name == name {
				texts = append(texts, f.Text)
			}
		}
	}
	return texts
}
