package check

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/georefresh/georefresh/internal/config"
)

// lists warns of tile lists that cannot be written, and of caches' folders that
// cannot be purged. It is no error, since the worker may run elsewhere or as another user.
func (c *pipelineChecker) lists(l config.Layer) {
	for _, cache := range l.Tiles().Purge {
		switch {
		case cache.Type == config.CacheList:
			if err := couldWrite(filepath.Join(cache.Dir, l.Name)); err != nil {
				c.notef(Warning, "the tile lists in %s cannot be written from here (%v), so their purges would stay pending; "+
					"let the worker's user write there, or choose another dir", cache.Dir, err)
			}
		case cache.Dir != "":
			if err := couldDelete(cache.Dir); err != nil {
				c.notef(Warning, "the tiles in %s cannot be deleted from here (%v), so the purges of the cache %s would stay pending; "+
					"correct its dir, or let the worker's user write there", cache.Dir, err, l.Label(cache.Name))
			}
		case cache.Type == config.CacheNginx && cache.Setup == config.SetupOwn:
			c.notef(Warning, "the cache %s has no way to purge the whole layer, as a first load does; "+
				"set its dir to nginx's proxy_cache_path, or use deploy/nginx.conf", l.Label(cache.Name))
		}
	}
}

// couldDelete is couldWrite for a folder that must be there.
func couldDelete(dir string) error {
	if _, err := os.Stat(dir); err != nil {
		return err
	}
	return couldWrite(dir)
}

// couldWrite says why a folder could not be made and written to, without trying.
func couldWrite(dir string) error {
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir):
		return couldWrite(filepath.Dir(dir))
	case err != nil:
		return err
	case !info.IsDir():
		return errors.New(dir + " is not a folder")
	}
	return access(dir)
}
