package snapshot

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
)

// A row's digest is the start of the SHA-256 of its values, each as an SQL literal
// and a comma. The source works it out for a scan, and Go for a row that is read.

// placeBits is how much of a key's hash makes its place, as in georefresh.place.
const placeBits = 24

// hashSQL is the SQL for the first bits of a text's hash. It has to make do with what every server has.
func hashSQL(text string, bits int) string {
	return fmt.Sprintf("('x' || encode(substr(sha256(convert_to(%s, 'UTF8')), 1, %d), 'hex'))::bit(%d)", text, bits/8, bits)
}

// rangeSQL is the SQL for the number of the row t's range.
func (c *Capture) rangeSQL(shift int32) string {
	return fmt.Sprintf("(%s::integer >> %d)", hashSQL(c.Key().Text("t"), placeBits), shift)
}

// sumSQL is the SQL for the sum of the digests of the rows t, wrapped to 64 bits.
// Unlike a cast, format gives a value the text that it has on the wire.
func (c *Capture) sumSQL() string {
	var parts []string
	for inputs := range slices.Chunk(c.Layout.Inputs, 99) { // a function takes 100 arguments
		parts = append(parts, fmt.Sprintf("format('%s', %s)", strings.Repeat("%L,", len(inputs)),
			pg.List(inputs, func(_ int, c layout.Input) string { return "t." + pg.Name(c.Name) })))
	}
	const whole, half = "18446744073709551616", "9223372036854775808"
	return fmt.Sprintf("(mod(mod(sum(%s::bigint), %[2]s) + %[2]s + %[3]s, %[2]s) - %[3]s)::bigint", hashSQL(strings.Join(parts, " || "), 64), whole, half)
}

// Read implements [source.Reader], and gives each row its digest.
func (c *Capture) Read(ctx context.Context, s source.Selection, order func(func() error) error, each func(source.Row) error) error {
	var text []byte
	return c.Table.Read(ctx, s, order, func(row source.Row) error {
		if row.Values != nil {
			text = text[:0]
			for _, value := range row.Values {
				text = append(appendLiteral(text, value), ',')
			}
			sum := sha256.Sum256(text)
			row.Digest = int64(binary.BigEndian.Uint64(sum[:]))
		}
		return each(row)
	})
}

// appendLiteral quotes a value as format's %L does.
func appendLiteral(text, value []byte) []byte {
	if value == nil {
		return append(text, "NULL"...)
	}
	if bytes.IndexByte(value, '\\') >= 0 {
		text = append(text, 'E')
	}
	text = append(text, '\'')
	for _, b := range value {
		if text = append(text, b); b == '\'' || b == '\\' {
			text = append(text, b)
		}
	}
	return append(text, '\'')
}
