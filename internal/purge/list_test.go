package purge

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/fault"
)

func newList(t *testing.T) (List, listDir) {
	l := List{Dir: filepath.Join(t.TempDir(), "expired")}
	return l, listDir(filepath.Join(l.Dir, "parcels"))
}

func entries(t *testing.T, dir string) (names []string) {
	t.Helper()
	all, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, entry := range all {
		if entry.Name() != ".georefresh" {
			names = append(names, entry.Name())
		}
	}
	return names
}

func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	for _, name := range entries(t, dir) {
		data, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		files[name] = string(data)
	}
	return files
}

func TestListFormat(t *testing.T) {
	for name, tc := range map[string]struct {
		req  Request
		want map[string]string
	}{
		"tiles":          {pointAt(10, 50), map[string]string{"1.tiles": "1/1/0\n", "2.tiles": "2/2/1\n", "3.tiles": "3/4/2\n"}},
		"over max_tiles": {world(2), map[string]string{"0.tiles": "0/0/0\n", "1.tiles": "1/0/0\n1/1/0\n1/0/1\n1/1/1\n", "2.all": ""}},
		"a baseline":     {baseline(), map[string]string{"1.all": "", "2.all": "", "3.all": ""}},
	} {
		t.Run(name, func(t *testing.T) {
			l, dir := newList(t)
			l.MaxTiles = 4
			require.NoError(t, l.Purge(t.Context(), tc.req))
			assert.Equal(t, []string{"7"}, entries(t, string(dir)))
			assert.Equal(t, tc.want, contents(t, dir.batch("7")))
		})
	}
}

func TestListWritesNothingWithoutTiles(t *testing.T) {
	l, _ := newList(t)
	require.NoError(t, l.Purge(t.Context(), nothing()))
	assert.NoDirExists(t, l.Dir)
}

func TestListRepeatLeavesTheFolderAlone(t *testing.T) {
	l, dir := newList(t)
	require.NoError(t, l.Purge(t.Context(), pointAt(10, 50)))
	require.NoError(t, os.Remove(filepath.Join(dir.batch("7"), "1.tiles")))
	require.NoError(t, l.Purge(t.Context(), pointAt(10, 50)))
	assert.Equal(t, []string{"7"}, entries(t, string(dir)))
	assert.Equal(t, []string{"2.tiles", "3.tiles"}, entries(t, dir.batch("7")))
}

func TestListNumberComesAgain(t *testing.T) {
	l, dir := newList(t)
	otherKey := pointAt(10, 50)
	otherKey.BatchKey = "refresh-parcels/99"
	for range 2 {
		for _, req := range []Request{pointAt(10, 50), pointAt(-10, 50), otherKey} {
			require.NoError(t, l.Purge(t.Context(), req))
		}
	}
	require.Equal(t, []string{"7", "7-2", "7-3"}, entries(t, string(dir)))
	for name, want := range map[string]string{"7": "3/4/2\n", "7-2": "3/3/2\n", "7-3": "3/4/2\n"} {
		assert.Equal(t, want, contents(t, dir.batch(name))["3.tiles"])
	}
}

func TestListPassesOverAFolderThatItDidNotWrite(t *testing.T) {
	l, dir := newList(t)
	require.NoError(t, os.MkdirAll(dir.batch("7"), dirMode))
	for range 2 {
		require.NoError(t, l.Purge(t.Context(), baseline()))
	}
	assert.Equal(t, []string{"7", "7-2"}, entries(t, string(dir)))
	assert.Empty(t, entries(t, dir.batch("7")))
}

func TestListConcurrentPurges(t *testing.T) {
	l, dir := newList(t)
	var wg sync.WaitGroup
	for i := range 12 {
		wg.Go(func() { assert.NoError(t, l.Purge(t.Context(), world(3+i%2))) })
	}
	wg.Wait()
	require.Equal(t, []string{"7", "7-2"}, entries(t, string(dir)))
	assert.ElementsMatch(t, []int{4, 5}, []int{len(entries(t, dir.batch("7"))), len(entries(t, dir.batch("7-2")))})
	assert.Equal(t, 64, strings.Count(contents(t, dir.batch("7"))["3.tiles"], "\n"))
	assert.Empty(t, entries(t, dir.state("drafts")))
}

func TestListInterruptedPurgeShowsNothing(t *testing.T) {
	l, dir := newList(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, l.Purge(ctx, world(3)), context.Canceled)
	assert.Empty(t, entries(t, string(dir)))
	assert.Empty(t, entries(t, dir.state("drafts")))

	require.NoError(t, l.Purge(t.Context(), world(3)))
	assert.Equal(t, []string{"7"}, entries(t, string(dir)))
}

func TestListPermanentFaults(t *testing.T) {
	l, _ := newList(t)
	for _, pipeline := range []string{"", ".", "..", "a/b"} {
		req := baseline()
		req.Pipeline = pipeline
		assert.True(t, fault.IsPermanent(l.Purge(t.Context(), req)), "pipeline %q", pipeline)
	}
	require.NoError(t, os.WriteFile(l.Dir, nil, fileMode))
	assert.True(t, fault.IsPermanent(l.Purge(t.Context(), baseline())), "dir is a file")
}
