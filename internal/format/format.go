// Package format says what georefresh needs of a file format. Each format is a
// package below this one.
package format

import (
	"context"
	"io"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/record"
)

// MaxUnpacked is the most that a compressed file, or a member of an archive, may unpack to.
const MaxUnpacked = 64 << 30

// Maps pack to a tenth or a fiftieth of their size, and a bomb to a thousandth. The
// ratio shows that long before the size does. It does not matter for a small file.
const (
	maxRatio     = 500
	anyRatioUpTo = 100 << 20
)

// CheckUnpacked refuses a file of which so many bytes have unpacked to too many.
func CheckUnpacked(name string, packed, unpacked int64) error {
	const remedy = "if it is sound, unpack it yourself"
	switch {
	case unpacked > MaxUnpacked:
		return fault.Permanentf(remedy, "%s unpacks to more than the limit of %d GB", name, MaxUnpacked>>30)
	case unpacked > anyRatioUpTo && unpacked/maxRatio > packed:
		return fault.Permanentf(remedy, "%s unpacks to more than the limit of %d times its size", name, maxRatio)
	}
	return nil
}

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
	// Guessed, if set, gets the names of the columns in which a format has found the geometry.
	Guessed *config.Source
}
