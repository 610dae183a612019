package csv

import (
	"bytes"
	"context"
	"io"

	"github.com/dustin/go-humanize"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/record"
)

// guard ends any pass over a file when the context ends. It also ends one at a
// line that is too long in any encoding, before that encoding is known.
type guard struct {
	io.ReadCloser
	ctx   context.Context
	lines int64
	run   int // bytes since a line's end
}

func (g *guard) Read(p []byte) (int, error) {
	const widestCharacter = 4
	if err := g.ctx.Err(); err != nil {
		return 0, err
	} else if g.run > widestCharacter*record.MaxBytes {
		return 0, tooLong(g.lines + 1)
	}
	n, err := g.ReadCloser.Read(p)
	ends := bytes.Count(p[:n], []byte{'\n'})
	g.lines += int64(ends)
	if g.run += n; ends > 0 || bytes.IndexByte(p[:n], '\r') >= 0 {
		g.run = 0
	}
	return n, err
}

func tooLong(line int64) error {
	return fault.Permanentf("close the quote if one is left open there, or simplify the feature",
		"line %d starts a row of over %s", line, humanize.IBytes(record.MaxBytes))
}
