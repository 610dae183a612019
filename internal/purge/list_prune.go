package purge

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"
)

const (
	// A list of over smallList folders is scanned only scansPerRetention times
	// in a retention, so the cost for each purge does not grow with their number.
	smallList         = 256
	scansPerRetention = 16
	// Deleting is the slow part, so it is spread over the purges that follow.
	deletesPerPurge = 64
	// minAbandoned keeps a short retention from pruning work in progress.
	minAbandoned = time.Hour
)

var batchFolder = regexp.MustCompile(`^\d+(-\d+)?$`)

// prune removes what is older than the retention, except the folder named keep.
func (d listDir) prune(ctx context.Context, retention time.Duration, keep string) error {
	var err error
	if last, statErr := os.Stat(d.state("scanned")); statErr != nil || time.Since(last.ModTime()).Abs() > retention/scansPerRetention {
		err = d.scan(ctx, retention, keep)
	}
	return errors.Join(err, d.emptyTrash())
}

func (d listDir) scan(ctx context.Context, retention time.Duration, keep string) error {
	seen, batchErr := eachOlder(ctx, string(d), retention, func(name string) error {
		if name == keep || !batchFolder.MatchString(name) {
			return nil
		}
		// The claim goes first: while the folder stands, nobody takes its name.
		if err := d.discard(d.state("claims", name)); err != nil {
			return err
		}
		return d.discard(d.batch(name))
	})
	abandoned := max(retention, minAbandoned)
	// A claim outlives its folder when the reader deletes what it has read.
	claims, claimErr := eachOlder(ctx, d.state("claims"), abandoned, func(name string) error {
		if written, err := exists(d.batch(name)); written || err != nil {
			return err
		}
		return d.discard(d.state("claims", name))
	})
	_, draftErr := eachOlder(ctx, d.state("drafts"), abandoned, func(name string) error {
		return d.discard(d.state("drafts", name))
	})
	var stampErr error
	if max(seen, claims) > smallList && ctx.Err() == nil {
		stampErr = os.WriteFile(d.state("scanned"), []byte(time.Now().UTC().Format(time.RFC3339)+"\n"), fileMode)
	}
	return errors.Join(batchErr, claimErr, draftErr, stampErr)
}

// discard moves a folder to the trash, so that nobody sees it half deleted.
func (d listDir) discard(path string) error {
	if err := os.Rename(path, d.state("trash", rand.Text())); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (d listDir) emptyTrash() error {
	trash, err := os.Open(d.state("trash"))
	if err != nil {
		return err
	}
	defer func() { _ = trash.Close() }()
	names, err := trash.Readdirnames(deletesPerPurge)
	if errors.Is(err, io.EOF) {
		return nil
	}
	for _, name := range names {
		err = errors.Join(err, os.RemoveAll(filepath.Join(trash.Name(), name)))
	}
	return err
}

// eachOlder calls do for the folders in dir that are older than age, and returns
// how many entries it saw. One that fails does not stop the others.
func eachOlder(ctx context.Context, dir string, age time.Duration, do func(name string) error) (seen int, failed error) {
	f, err := os.Open(dir)
	if err != nil {
		return 0, err
	}
	defer func() { _ = f.Close() }()
	for ctx.Err() == nil {
		names, err := f.Readdirnames(1024)
		if errors.Is(err, io.EOF) {
			return seen, failed
		}
		if err != nil {
			return seen, err
		}
		seen += len(names)
		for _, name := range names {
			// At the last moment, as other workers prune and write here too.
			info, err := os.Lstat(filepath.Join(dir, name))
			if err == nil && info.IsDir() && time.Since(info.ModTime()) > age {
				if err := do(name); failed == nil {
					failed = err
				}
			}
		}
	}
	return seen, ctx.Err()
}
