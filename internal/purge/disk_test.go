package purge

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twpayne/go-geom"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/tile"
)

func diskAt(dir string, maxTiles int64, paths ...string) Cache {
	return New(config.Cache{Type: config.CacheDisk, Dir: dir, Paths: paths, Rate: 1e6, MaxTiles: maxTiles})
}

func touch(t *testing.T, dir string, names ...string) {
	for _, name := range names {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o644))
	}
}

func filesIn(t *testing.T, dir string) (names []string) {
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}

func TestDiskDeletesOnlyDirtyTiles(t *testing.T) {
	dirty := []string{"p/1/1/0.mvt", "p/3/4/2.mvt", "tms/3-4-5.png"}
	clean := []string{"p/0/0/0.mvt", "p/3/4/3.mvt", "p/3/5/2.mvt", "p/20/1/1.mvt", "tms/3-4-2.png"}
	noTiles := []string{
		"p/3/4/2.mvt.bak", "p/3/4/02.mvt", "p/3/4/2xmvt", "p/3/4/9.mvt", "p/99/0/0.mvt", "p/3/5.mvt", "p/2/2/1.mvt/notes",
		"p/metadata.json", "q/3/4/2.mvt", "tms/3-4-8.png",
	}
	for _, maxTiles := range []int64{100, 1} { // by name, and by a walk
		dir := t.TempDir()
		for _, names := range [][]string{dirty, clean, noTiles} {
			touch(t, dir, names...)
		}
		cache := diskAt(dir, maxTiles, "p/{z}/{x}/{y}.mvt", "tms/{z}-{x}-{-y}.png")
		require.NoError(t, cache.Purge(t.Context(), pointAt(10, 50)))
		assert.ElementsMatch(t, append(clean, noTiles...), filesIn(t, dir))
		require.NoError(t, cache.Purge(t.Context(), baseline()))
		assert.ElementsMatch(t, noTiles, filesIn(t, dir))
	}
}

func TestDiskPurgesACountryAtZoom18(t *testing.T) {
	set := tile.NewSet(tile.Grid{MaxZoom: 18})
	set.Add(geom.NewPolygonFlat(geom.XY, []float64{6, 47, 15, 48, 14, 54, 7, 55, 6, 47}, []int{10}))
	dir := t.TempDir()
	touch(t, dir, "18/138353/88904", "18/138353/10", "18/10/88904")
	require.NoError(t, diskAt(dir, 100_000, "{z}/{x}/{y}").Purge(t.Context(), request(set)))
	assert.Equal(t, []string{"18/10/88904", "18/138353/10"}, filesIn(t, dir))
}

func TestDiskStaysInItsFolder(t *testing.T) {
	for _, maxTiles := range []int64{100, 1} {
		dir, outside := t.TempDir(), t.TempDir()
		touch(t, outside, "4/2", "sea")
		touch(t, dir, "1/1/1")
		require.NoError(t, os.Symlink(filepath.Join(outside, "sea"), filepath.Join(dir, "1/1/0")))
		require.NoError(t, os.Symlink(outside, filepath.Join(dir, "3")))

		requireFault(t, diskAt(dir, maxTiles, "{z}/{x}/{y}").Purge(t.Context(), pointAt(10, 50)), true, "links are not followed")
		assert.Equal(t, []string{"4/2", "sea"}, filesIn(t, outside))
		assert.Equal(t, []string{"1/1/1", "3"}, filesIn(t, dir))

		for _, wrong := range []string{"missing", "1/1/1"} {
			requireFault(t, diskAt(filepath.Join(dir, wrong), maxTiles, "{z}/{x}/{y}").Purge(t.Context(), pointAt(10, 50)), true, "set dir")
		}
	}
}

func TestAWalkResumes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		for tile := range tilesTo(world(3).Tiles, 3) {
			touch(t, dir, tile.String())
		}
		cache := New(config.Cache{Type: config.CacheDisk, Dir: dir, Path: "{z}/{x}/{y}", Rate: 1, MaxTiles: 1})
		ctx, cancel := context.WithTimeout(t.Context(), 40500*time.Millisecond)
		defer cancel()
		require.ErrorIs(t, cache.Purge(ctx, baseline()), context.DeadlineExceeded)
		require.Len(t, filesIn(t, dir), 85-41)

		touch(t, dir, "3/2/0") // rendered afresh since
		require.NoError(t, cache.Purge(t.Context(), baseline()))
		assert.Equal(t, []string{"3/2/0"}, filesIn(t, dir))
	})
}
