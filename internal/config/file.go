package config

import (
	"log/slog"
	"maps"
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
	// A process keeps the worker's settings that it started with, and the pools that it has opened.
	started Worker
	uses    map[use]bool
}

// Follow starts from a configuration that was loaded.
func Follow(c *Config, log *slog.Logger) *File {
	return &File{log: log, current: c, tried: c.Modified, started: c.Worker, uses: c.uses()}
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
	case !f.admit(next):
		f.log.Error("the edited configuration is ignored: its sources need a restart to stay within worker.connections")
	default:
		f.log.Info("configuration reloaded", "path", next.Path)
		f.current = next
	}
	return f.current
}

// admit reports whether an edit's sources fit beside those that there have been, and notes them if so.
func (f *File) admit(next *Config) bool {
	uses := next.uses()
	maps.Copy(uses, f.uses)
	if f.started.Connections > 0 && f.started.need(uses) > f.started.Connections {
		return false
	}
	f.uses = uses
	return true
}
