package render

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"sync"
)

// Tile is a rendered tile.
type Tile struct {
	// Gzipped is nil for a tile with no features.
	Gzipped []byte
	// Size and Digest are of the bytes before gzip.
	Size   int
	Digest string
	// Thinned is set where features were left out to keep to the limit.
	Thinned bool
}

// A writer has about a megabyte of tables, far more than most tiles.
var writers = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

func pack(data []byte, thinned bool) Tile {
	sum := sha256.Sum256(data)
	t := Tile{Size: len(data), Digest: hex.EncodeToString(sum[:12]), Thinned: thinned}
	if len(data) == 0 {
		return t
	}
	var packed bytes.Buffer
	w := writers.Get().(*gzip.Writer)
	defer writers.Put(w)
	w.Reset(&packed)
	_, _ = w.Write(data) // a buffer takes everything
	_ = w.Close()
	t.Gzipped = bytes.Clone(packed.Bytes())
	return t
}

// WritePlain writes the tile without gzip.
func (t Tile) WritePlain(w io.Writer) error {
	if t.Size == 0 {
		return nil
	}
	plain, err := gzip.NewReader(bytes.NewReader(t.Gzipped))
	if err == nil {
		_, err = io.Copy(w, plain)
	}
	return err
}
