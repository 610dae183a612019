package check

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/georefresh/georefresh/internal/config"
)

// lists warns of tile lists that cannot be written. It is no error, since the
// worker may run elsewhere or as another user.
func (c *pipelineChecker) lists() {
	for _, cache := range c.settings.Tiles.Purge {
		if cache.Type != config.CacheList {
			continue
		}
		if err := couldWrite(filepath.Join(cache.Dir, c.name)); err != nil {
			c.notef(Warning, "the tile lists in %s cannot be written from here (%v), so their purges would stay pending; "+
				"let the worker's user write there, or choose another dir", cache.Dir, err)
		}
	}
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
