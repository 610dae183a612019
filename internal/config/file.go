package config

import (
	"log/slog"
	"os"
	"sync"
	"time"
)

// File is a configuration that follows the edits to its file, so that a
// running worker needs no restart for them.
type File struct {
	log *slog.Logger

	mu      sync.Mutex
	current *Config
	tried   time.Time // the modification time last read, well or not
}

// Follow starts from a configuration that was loaded.
func Follow(c *Config, log *slog.Logger) *File {
	return &File{log: log, current: c, tried: c.Modified}
}

// Current returns the file's latest good contents.
func (f *File) Current() *Config {
	f.mu.Lock()
	defer f.mu.Unlock()

	info, err := os.Stat(f.current.Path)
	if err != nil || info.ModTime().Equal(f.tried) {
		return f.current
	}
	f.tried = info.ModTime()

	next, err := Load(f.current.Path)
	switch {
	case err != nil:
		f.log.Error("the edited configuration is ignored", "error", err)
	case next.Database != f.current.Database || next.TaskQueue != f.current.TaskQueue:
		f.log.Error("the edited configuration is ignored: a new database or task_queue needs a restart")
	default:
		f.log.Info("configuration reloaded", "path", next.Path)
		f.current = next
	}
	return f.current
}
