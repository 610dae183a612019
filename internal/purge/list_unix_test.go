//go:build unix

package purge

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestListIsReadableByOthersUnderAStrictUmask(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	l, dir := newList(t)
	require.NoError(t, l.Purge(t.Context(), pointAt(10, 50)))
	for path, want := range map[string]fs.FileMode{
		l.Dir:                                    0o755,
		string(dir):                              0o755,
		dir.batch("7"):                           0o755,
		filepath.Join(dir.batch("7"), "1.tiles"): 0o644,
	} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, want, info.Mode().Perm(), path)
	}
}
