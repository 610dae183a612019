package push

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/georefresh/georefresh/internal/format"
	"github.com/georefresh/georefresh/internal/format/geojson"
	"github.com/georefresh/georefresh/internal/record"
)

// deleteMark is the property that makes a feature a delete. It never becomes a column.
const deleteMark = "_deleted"

func (q Queue) input(name string, body []byte) format.Input {
	return format.Input{
		Name: name, Settings: q.Pipeline.Source,
		Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil },
	}
}

// read streams a body's features and deletes.
func read(ctx context.Context, in format.Input, each func(record.Record) error) error {
	return geojson.Read(ctx, in, func(r record.Record) error {
		i := slices.IndexFunc(r.Fields, func(f record.Field) bool { return record.Fold(f.Name) == deleteMark })
		if i < 0 {
			return each(r)
		}
		mark := r.Fields[i]
		r.Fields = slices.Delete(r.Fields, i, i+1)
		switch {
		case !mark.Null && mark.Type != record.Boolean:
			r.Problem = fmt.Sprintf("%q is %.40q, and must be true or false without quotes", deleteMark, mark.Text)
		case mark.Text == "true" && (r.Problem == "" || r.Problem == geojson.NoGeometry):
			r.Delete, r.Problem, r.Raw = true, "", nil // the geometry stays, since a key by content has it
		}
		return each(r)
	})
}
