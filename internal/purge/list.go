package purge

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/tile"
)

const (
	defaultListMaxTiles  = 2_000_000
	defaultListRetention = 7 * 24 * time.Hour
)

// List writes each purge to Dir/<pipeline>/<batch number>/, for another program
// to read. The folder appears whole and is never overwritten: if a different
// purge has that number, this one becomes <batch number>-2, and so on.
type List struct {
	Dir string
	// MaxTiles is the most tiles in a <z>.tiles file. Past it an empty <z>.all
	// stands for the zoom. Zero means 2,000,000.
	MaxTiles int64
	// Retention is how long a folder is kept. Zero means a week.
	Retention time.Duration
}

// Purge writes the batch's folder, unless it is there, and prunes old ones.
func (l List) Purge(ctx context.Context, req Request) error {
	if req.Tiles.Empty() {
		return nil
	}
	if !filepath.IsLocal(req.Pipeline) || req.Pipeline == "." || strings.ContainsAny(req.Pipeline, `/\`) {
		return fault.Permanentf("rename the pipeline", "pipeline %q cannot name a folder of tile lists", req.Pipeline)
	}
	dir := listDir(filepath.Join(l.Dir, req.Pipeline))
	name, err := l.deliver(ctx, dir, req)
	switch {
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS), errors.Is(err, syscall.ENOTDIR):
		return fault.Permanentf("set the list's dir to a folder that every worker can write to",
			"write the tile list of batch %d: %w", req.Batch, err)
	case err != nil:
		return fmt.Errorf("write the tile list of batch %d: %w", req.Batch, err)
	}
	// The purge is delivered, and an error now would hold up those behind it.
	if err := dir.prune(ctx, cmp.Or(l.Retention, defaultListRetention), name); err != nil && ctx.Err() == nil {
		slog.WarnContext(ctx, "old tile lists were not pruned", "pipeline", req.Pipeline, "error", err)
	}
	return nil
}

// deliver returns the name of the folder that holds req.
func (l List) deliver(ctx context.Context, dir listDir, req Request) (string, error) {
	id, err := req.id()
	if err != nil {
		return "", err
	}
	if err := dir.prepare(); err != nil {
		return "", err
	}
	name, written, err := dir.claim(req.Batch, id)
	if err != nil {
		return "", err
	}
	if !written {
		err := dir.publish(dir.batch(name), func(draft string) error { return l.write(ctx, draft, req.Tiles) })
		if err != nil {
			return "", err
		}
	}
	// Also for a repeat, as the first attempt may have died before this.
	return name, syncDir(string(dir))
}

func (l List) write(ctx context.Context, folder string, set *tile.Set) error {
	zs := splitZooms(set, cmp.Or(l.MaxTiles, defaultListMaxTiles))
	for _, z := range zs.whole {
		if err := writeFile(filepath.Join(folder, fmt.Sprintf("%d.all", z)), func(*os.File) error { return nil }); err != nil {
			return err
		}
	}
	for _, z := range zs.listed {
		err := writeFile(filepath.Join(folder, fmt.Sprintf("%d.tiles", z)), func(f *os.File) error {
			w := bufio.NewWriterSize(f, 64<<10)
			for t := range set.Tiles(z) {
				if _, err := w.WriteString(t.String() + "\n"); err != nil || ctx.Err() != nil {
					return cmp.Or(err, ctx.Err())
				}
			}
			return w.Flush()
		})
		if err != nil {
			return err
		}
	}
	return syncDir(folder)
}
