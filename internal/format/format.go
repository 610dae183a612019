// Package format says what georefresh needs of a file format. Each format is a
// package below this one.
package format

import (
	"context"
	"io"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/record"
)

// MaxUnpacked is the most that a compressed file, or a member of an archive, may unpack to.
const MaxUnpacked = 64 << 30

// Read streams a file's features, in bounded memory.
//
// A fault of one feature goes into its record's Problem. A fault of the file, such
// as a cut-off end or an ambiguity, is a [fault.Permanentf] that names the cause and the line.
type Read func(ctx context.Context, in Input, each func(record.Record) error) error

// Input is one file, already out of its gzip.
type Input struct {
	// Name is for messages, and for each record's place.
	Name string
	// Open returns the bytes from their start. It may be called several times.
	Open func() (io.ReadCloser, error)
	// Path returns a local file with those bytes, for a format that has to seek.
	Path func() (string, error)

	Settings config.Source
	Known    record.Known
	// DB has the spatial_ref_sys in which to look a file's CRS up.
	DB pg.DB
}
