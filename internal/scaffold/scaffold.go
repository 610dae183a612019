// Package scaffold writes a first configuration from what it finds in a source table or file.
package scaffold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/georefresh/georefresh/internal/check"
	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pipeline"
)

// Options say what to write. Path, Database and either Table or Files are required, and the rest is worked out.
type Options struct {
	Path  string
	Force bool // replace the file if it exists

	Database, SourceDatabase string
	Table, Target            config.Table
	Name                     string
	Capture, UpdatedAt       string
	Key                      []string
	Geometry                 string
	SRID                     int

	Files, Contents, Format, Layer, Encoding string
	Longitude, Latitude                      string
	// TokenVariable names the one that holds a URL's bearer token.
	TokenVariable string
}

func (o Options) sourceURL() string { return cmp.Or(o.SourceDatabase, o.Database) }

// Result says what was written.
type Result struct {
	Path     string       `json:"path"`
	Pipeline string       `json:"pipeline"`
	Source   string       `json:"source"`
	Target   config.Table `json:"target"`
	Capture  string       `json:"capture"`
	// Key is empty where rows are keyed by their content.
	Key []string `json:"key,omitempty"`
	// Exports lists the variables that the file refers to, and that are not set yet.
	Exports []Export `json:"exports"`
	// Findings are those of a check of the new configuration.
	Findings []check.Finding `json:"findings"`
}

// OptionError is an error that other options would avoid.
type OptionError struct{ error }

func refusef(format string, args ...any) error { return OptionError{fmt.Errorf(format, args...)} }

// Write writes the configuration. It changes nothing in the databases.
func Write(ctx context.Context, o Options) (*Result, error) {
	if _, err := os.Lstat(o.Path); err == nil && !o.Force {
		return nil, exists(o.Path)
	}
	look := inspect
	if o.Files != "" {
		look = inspectFiles
	}
	f, err := look(ctx, o)
	if err != nil {
		return nil, err
	}
	c, err := f.readBack(o.Path)
	if err != nil {
		return nil, err
	}
	report, err := checkUnwritten(ctx, c)
	if err != nil {
		return nil, err
	}

	exports := f.hidePasswords()
	text, err := f.render()
	if err != nil {
		return nil, err
	}
	return &Result{
		Path: o.Path, Pipeline: f.Name, Source: c.Pipelines[f.Name].Source.String(), Target: f.Target.Table, Capture: f.Source.Capture,
		Key: f.Source.Key, Exports: exports, Findings: report.Findings,
	}, save(o.Path, text, o.Force)
}

// readBack parses the file as a worker will, and sees that every name has survived.
func (f *file) readBack(path string) (*config.Config, error) {
	text, err := f.render()
	if err != nil {
		return nil, err
	}
	c, err := config.Parse(path, text)
	if refused, ok := errors.AsType[*config.Error](err); ok {
		return nil, refusef("the configuration would not be valid: %s", refused.Problems[0].Text)
	}
	p := c.Pipelines[f.Name]
	if p == nil || c.Database != f.Database.url || p.Source.Table != f.Source.Table || p.Target.Table != f.Target.Table ||
		!slices.Equal(p.Source.Key, f.Source.Key) || p.Source.Geometry != f.Source.Geometry || p.Source.UpdatedAt != f.Source.UpdatedAt {
		return nil, fmt.Errorf("a name in the pipeline %s cannot be written so that it reads back the same; write the file by hand", f.Name)
	}
	return c, nil
}

func checkUnwritten(ctx context.Context, c *config.Config) (*check.Report, error) {
	c.Path = "" // or the runtime would follow the file that is about to be replaced
	runtime, err := pipeline.Open(c, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	defer runtime.Close()
	return check.Run(ctx, runtime)
}

func exists(path string) error {
	return refusef("%s exists already; add --force to replace it, or name another file with --config", path)
}

func save(path string, text []byte, force bool) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	flags := os.O_WRONLY | os.O_CREATE | os.O_EXCL
	if force {
		flags = os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	}
	out, err := os.OpenFile(path, flags, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return exists(path)
	} else if err != nil {
		return err
	}
	_, err = out.Write(text)
	return errors.Join(err, out.Close())
}
