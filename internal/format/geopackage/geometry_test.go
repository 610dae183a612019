package geopackage

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const header = "47500001e6100000"

var blobs = map[string]string{
	"big-endian, with Z":  "47500000000010e6" + "00000003e9" + "3ff0000000000000" + "4000000000000000" + "4008000000000000",
	"nests over 100 deep": header + strings.Repeat("010700000001000000", 200),
	"unknown type 99":     header + "0163000000",
	"its writer's own":    "47500021e6100000",
}

func TestGeometriesAsOtherProgramsWriteThem(t *testing.T) {
	for name, text := range blobs {
		blob, err := hex.DecodeString(text)
		require.NoError(t, err)
		got, err := (&converter{srid: 4326}).convert(blob)
		if strings.HasPrefix(name, "big-endian") {
			assert.Equal(t, "00a0000001000010e6"+text[26:], got)
		} else {
			assert.ErrorContains(t, err, name)
		}
	}
}

func FuzzGeometry(f *testing.F) {
	for _, text := range blobs {
		blob, _ := hex.DecodeString(text)
		f.Add(blob)
	}
	f.Fuzz(func(t *testing.T, blob []byte) {
		got, _ := new(converter).convert(blob)
		require.LessOrEqual(t, len(got), 2*len(blob))
	})
}
