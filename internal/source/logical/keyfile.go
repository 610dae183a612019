package logical

import (
	"encoding/gob"
	"errors"
	"io"
	"math"
	"os"
	"time"
)

// keyFile is a temporary file of keys.
type keyFile struct {
	tally
	file *os.File
	out  *gob.Encoder
}

func newKeyFile() (*keyFile, error) {
	file, err := os.CreateTemp("", "georefresh-keys-")
	return &keyFile{file: file, out: gob.NewEncoder(file)}, err
}

func (f *keyFile) add(keys []string, changed time.Time) error {
	f.note(keys, changed)
	return f.out.Encode(keys)
}

// each passes on the keys as they were added. It may be called again from within.
func (f *keyFile) each(each func([]string) error) error {
	for in := gob.NewDecoder(io.NewSectionReader(f.file, 0, math.MaxInt64)); ; {
		var keys []string
		if err := in.Decode(&keys); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := each(keys); err != nil {
			return err
		}
	}
}

func (f *keyFile) discard() {
	_ = f.file.Close()
	_ = os.Remove(f.file.Name())
}
