package scaffold

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/files"
	"github.com/georefresh/georefresh/internal/source/inbox"
)

// NamesFiles reports whether an argument is a file, a glob or a URL, and not a table.
func NamesFiles(argument string) bool {
	if strings.Contains(argument, "://") || strings.Contains(argument, "password=") {
		return config.Source{Files: argument}.IsURL()
	}
	return !strings.Contains(argument, `"`) && (strings.ContainsAny(argument, `/\*`) || files.IsDataName(argument))
}

// inspectFiles works out the file's contents from the source's first file.
func inspectFiles(ctx context.Context, o Options) (*file, error) {
	f, err := draft(o)
	if err != nil {
		return nil, err
	}
	c, err := f.readBack(o.Path)
	if err != nil {
		return nil, err
	}
	db, err := connect(ctx, o.Database)
	if err != nil {
		return nil, err
	}
	defer db.Close()

	settings := c.Pipelines[f.Name]
	env := source.Env{Pipeline: settings, DB: db, State: db, Log: slog.New(slog.DiscardHandler), Clients: new(source.Clients)}
	seen := &observer{Origin: files.Guessing(env, &f.Source), fields: map[string]bool{}}
	found, err := inbox.Survey(ctx, seen, settings)
	switch {
	case fault.IsPermanent(err):
		return nil, OptionError{withFlags(err)}
	case err != nil:
		return nil, err
	case len(found.Columns) == 0:
		return nil, refusef("%s has no feature with an attribute to go by; use a file that has, or write the configuration by hand", settings.Source)
	}
	if len(o.Key) > 0 {
		f.Source.Key = found.Key
	} else if err := f.guessKey(found, seen); err != nil {
		return nil, err
	}

	relation := &pg.Relation{Table: config.Table{Name: f.Name}}
	for _, column := range found.Columns {
		if seen.isOwnID(column.Name) && !slices.Contains(f.Source.Key, column.Name) {
			continue // a new export may number its features otherwise, which would change every row
		}
		relation.Columns = append(relation.Columns, pg.Column{Name: column.Name, Bare: column.Type.Name()})
	}
	f.Columns, f.Target = relation.Columns, targetFor(relation, o.Target)
	return f, nil
}

var flagged = regexp.MustCompile(`\bsource\.(files|format|layer|encoding|key|geometry|longitude|latitude|srid)\b`)

// withFlags adds the flags that stand for the keys which an error names, since there is no file to set them in yet.
func withFlags(err error) error {
	var flags []string
	for _, key := range flagged.FindAllStringSubmatch(err.Error(), -1) {
		if flag := "--" + key[1]; !slices.Contains(flags, flag) {
			flags = append(flags, flag)
		}
	}
	if flags == nil {
		return err
	}
	return fmt.Errorf("%w (here, with %s)", err, strings.Join(flags, ", "))
}

// draft returns what the options settle.
func draft(o Options) (*file, error) {
	f := &file{
		Database: address{url: o.Database}, Files: &address{url: o.Files}, TokenVariable: o.TokenVariable,
		Source: config.Source{
			Capture: config.CaptureFiles, Contents: cmp.Or(o.Contents, config.ContentsSnapshot), Format: o.Format, Layer: o.Layer, Encoding: o.Encoding,
			Key: o.Key, Geometry: o.Geometry, Longitude: o.Longitude, Latitude: o.Latitude, SRID: o.SRID,
		},
	}
	location := filepath.ToSlash(o.Files)
	if (config.Source{Files: o.Files}).IsURL() {
		location = ""
		if u, err := url.Parse(o.Files); err == nil {
			location = u.Path
		}
	} else if !filepath.IsAbs(o.Files) { // it starts from here, and in the configuration from that file's folder
		here, err := os.Getwd()
		if err != nil {
			return nil, err
		}
		folder, _ := filepath.Abs(filepath.Dir(o.Path)) // which fails only as Getwd does
		f.Files.url = filepath.Join(here, o.Files)
		if relative, err := filepath.Rel(folder, f.Files.url); err == nil {
			f.Files.url = filepath.ToSlash(relative)
		}
	}
	f.Name = cmp.Or(o.Name, pipelineName(cmp.Or(o.Layer, stem(location))))
	f.Target = targetFor(&pg.Relation{Table: config.Table{Name: f.Name}}, o.Target)
	return f, nil
}

// stem gives "parcels" for parcels.csv.gz, drop/parcels-*.csv and parcels/*.csv.
func stem(location string) string {
	for ; location != path.Dir(location); location = path.Dir(location) {
		name := path.Base(location) + "."
		if name = name[:min(strings.IndexAny(name, ".*?["), 40)]; name != "" {
			return name
		}
	}
	return ""
}
