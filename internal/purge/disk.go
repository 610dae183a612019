package purge

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/tile"
)

// walkPatches is the detail with which a walk tells the folders that it can skip.
const walkPatches = 1024

// disk deletes tiles from a folder: each by its name, or where they are too
// many to try, those that a walk finds. Either way it deletes only dirty ones.
type disk struct {
	dir   string
	paths []tile.Template
	pace  *pace
}

func newDisk(c config.Cache) planner {
	d := disk{dir: c.Dir, pace: newPace(c.Rate)}
	for _, path := range c.PathTemplates() {
		d.paths = append(d.paths, tile.Template(path))
	}
	return d
}

func (d disk) plan(req Request, limit int64) (plan, error) {
	if listable(req.Tiles, len(d.paths), limit) {
		return plan{eachTile(req.Tiles, deepestZoom, d.paths, d.remove), d.pace, 1}, nil
	}
	patches := req.Tiles.Cover(walkPatches)
	var steps []step
	for _, path := range d.paths {
		file := newNamer("^", path, "$")
		s := &sweep{
			dir: d.dir, pace: d.pace, enter: mayHoldDirty(req.Tiles, patches, path),
			dirty: func(_ *os.Root, name string) (bool, error) { return file.dirty(req.Tiles, name), nil },
		}
		steps = append(steps, step{do: s.run})
	}
	return inOrder(d.pace, steps...), nil
}

func (d disk) remove(path tile.Template, t tile.Tile) step {
	return step{1, func(context.Context) error {
		return inFolder(d.dir, func(root *os.Root) error {
			if info, err := root.Lstat(path.Of(t)); err != nil || info.IsDir() {
				return unlessGone(err)
			}
			return unlessGone(root.Remove(path.Of(t)))
		})
	}}
}

// mayHoldDirty returns a test of whether a folder fits the template, and has a zoom and a column that are dirty.
func mayHoldDirty(set *tile.Set, patches []tile.Patch, path tile.Template) func(string) bool {
	var levels []namer
	for i, c := range path {
		if c == '/' {
			levels = append(levels, newNamer("^", path[:i], "$"))
		}
	}
	var blocks [deepestZoom + 1][]block
	for z := set.Grid().MinZoom; z <= set.Grid().MaxZoom; z++ {
		blocks[z] = blocksAt(patches, z)
	}
	return func(folder string) bool {
		depth := strings.Count(folder, "/")
		if depth >= len(levels) {
			return false
		}
		values, fits := levels[depth].numbers(folder)
		z, hasZoom := values["z"]
		if !fits || !hasZoom || set.All() {
			return fits
		}
		x, hasColumn := values["x"]
		return slices.ContainsFunc(blocks[z], func(b block) bool { return !hasColumn || b.X <= x && x < b.X+b.side })
	}
}
