package files

import (
	"context"
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/format"
	"github.com/georefresh/georefresh/internal/record"
)

func TestReadingAheadShowsOnNeitherSide(t *testing.T) {
	const records = 3*aheadRecords + 7
	// It uses its slices again, asks for a type now and then, has one large feature, and fails at its end.
	read := func(_ context.Context, in format.Input, each func(record.Record) error) error {
		r := record.Record{Fields: make([]record.Field, 1)}
		for n := range records {
			if n%2500 == 1 {
				require.Equal(t, record.Type(strconv.Itoa(n)), in.Known(""))
			}
			r.Fields[0].Text, r.Raw, r.Geometry = strconv.Itoa(n), strconv.AppendInt(r.Raw[:0], int64(n), 10), ""
			if n == 3000 {
				r.Geometry = strings.Repeat("0", 2*aheadBytes)
			}
			if err := each(r); err != nil {
				return err
			}
		}
		return io.ErrUnexpectedEOF
	}
	var got int
	in := format.Input{Known: func(string) record.Type { return record.Type(strconv.Itoa(got)) }}
	take := func(most int) error {
		got = 0
		return readAhead(t.Context(), read, in, func(r record.Record) error {
			if want := strconv.Itoa(got); got == most || r.Fields[0].Text != want || string(r.Raw) != want {
				return io.ErrShortWrite
			}
			got++
			return nil
		})
	}
	require.ErrorIs(t, take(records), io.ErrUnexpectedEOF)
	require.Equal(t, records, got)
	require.ErrorIs(t, take(records-1), io.ErrShortWrite, "the earlier fault counts")
}
