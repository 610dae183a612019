package csv

import (
	stdcsv "encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/record"
)

// scanAll returns the cells of each row that is not an empty line.
func scanAll(t *testing.T, text string, buffer int) (rows [][]string) {
	t.Helper()
	s := newScanner(strings.NewReader(text), ',', 1)
	s.buffer = make([]byte, buffer)
	for {
		r, err := s.next()
		if errors.Is(err, io.EOF) {
			return rows
		}
		require.NoError(t, err)
		if r.raw == "" {
			continue
		}
		var cells []string
		for _, c := range r.cells {
			cells = append(cells, c.text)
		}
		rows = append(rows, cells)
	}
}

func FuzzScannerAgreesWithTheStandardLibrary(f *testing.F) {
	for _, seed := range []string{clean, "a,\"b\"\"c\",\"\"\n\"d\ne\",f", "\"a\"b,\"c\r\n\" ,\r\r\n \"d", "\"a\n\"b\"\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := scanAll(t, text, len(text)+2)
		for _, buffer := range []int{2, 3, 7} {
			require.Equal(t, got, scanAll(t, text, buffer), "wherever the buffer ends")
		}
		standard := stdcsv.NewReader(strings.NewReader(text))
		standard.FieldsPerRecord = -1
		if want, err := standard.ReadAll(); err == nil && !strings.Contains(text, "\r") && len(text) < maxCells {
			require.Equal(t, want, got)
		}
	})
}

func FuzzRead(f *testing.F) {
	for _, text := range saved() {
		if len(text) < 1000 {
			f.Add(text)
		}
	}
	f.Add("id,wkt\n1,\"SRID=3857;POINT(1 2)\"\n2,0101000000000000000000f03f0000000000000040\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, known := range []types{nil, cleanTypes} {
			records, err := collect(input(text, config.Source{}, known))
			require.True(t, err == nil || fault.IsPermanent(err) && records == nil, "%v", err)
			for _, r := range records {
				require.Equal(t, r.Problem != "", r.Raw != nil)
				require.True(t, r.Problem != "" || r.Whole)
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	var file strings.Builder
	file.WriteString(cleanHeader)
	for i := range 100_000 {
		fmt.Fprintf(&file, "%d,\"Café %d, North\",%05d,%.6f,%.6f,%d.5,2024-01-%02d,true\n", i, i, i, float64(i)/1e3, float64(i)/2e3, i, 1+i%28)
	}
	b.SetBytes(int64(file.Len()))
	for b.Loop() {
		require.NoError(b, Read(b.Context(), input(file.String(), config.Source{}, nil), func(record.Record) error { return nil }))
	}
}
