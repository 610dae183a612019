package archive

import (
	"archive/zip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/format"
)

// claiming returns a zip whose members all hold "data", whatever their headers say.
func claiming(t *testing.T, headers ...zip.FileHeader) format.Input {
	file, err := os.Create(filepath.Join(t.TempDir(), "a.zip"))
	require.NoError(t, err)
	z := zip.NewWriter(file)
	for _, h := range headers {
		h.CompressedSize64 = max(h.CompressedSize64, 4)
		w, err := z.CreateRaw(&h)
		require.NoError(t, err)
		_, err = io.WriteString(w, "data")
		require.NoError(t, err)
	}
	require.NoError(t, z.Close())
	require.NoError(t, file.Close())
	return format.Input{Name: "a.zip", Path: func() (string, error) { return file.Name(), nil }}
}

func TestMembersThatAreRefused(t *testing.T) {
	for want, h := range map[string]zip.FileHeader{
		"the limit of 64 GB":          {UncompressedSize64: 1 << 63},
		"500 times its size":          {UncompressedSize64: 1 << 30, CompressedSize64: 1 << 29},
		"is encrypted":                {Flags: encrypted},
		"is packed with the method 9": {Method: 9},
		"not a valid zip file":        {UncompressedSize64: 2},
		"unexpected EOF":              {UncompressedSize64: 9},
	} {
		h.Name = "Z\x81rich"
		z, err := Open(claiming(t, h))
		require.NoError(t, err)
		_, err = z.Members[0].Unpack(t.Context())
		assert.ErrorContains(t, err, "Zürich in a.zip")
		assert.ErrorContains(t, err, want)
		assert.True(t, fault.IsPermanent(err), want)
		require.NoError(t, z.Close())
	}
}

func TestALongListingIsRefused(t *testing.T) {
	headers := make([]zip.FileHeader, 140)
	for i := range headers {
		headers[i] = zip.FileHeader{Name: fmt.Sprint(i), Comment: strings.Repeat("c", 65_000)}
	}
	_, err := Open(claiming(t, headers...))
	assert.ErrorContains(t, err, "lists its members in over 8 MiB")
}
