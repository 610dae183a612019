package files

import (
	"context"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/format"
	"github.com/georefresh/georefresh/internal/format/archive"
	"github.com/georefresh/georefresh/internal/format/csv"
	"github.com/georefresh/georefresh/internal/format/geojson"
	"github.com/georefresh/georefresh/internal/format/geopackage"
	"github.com/georefresh/georefresh/internal/format/shapefile"
	"github.com/georefresh/georefresh/internal/record"
)

var readers = map[string]format.Read{
	config.FormatGeoJSON:    geojson.Read,
	config.FormatCSV:        csv.Read,
	config.FormatGeoPackage: geopackage.Read,
	config.FormatShapefile:  shapefile.Read,
}

var byExtension = map[string]string{
	".geojson": config.FormatGeoJSON, ".json": config.FormatGeoJSON, ".geojsonl": config.FormatGeoJSON, ".geojsons": config.FormatGeoJSON,
	".geojsonseq": config.FormatGeoJSON, ".jsonl": config.FormatGeoJSON, ".ndjson": config.FormatGeoJSON,
	".csv": config.FormatCSV, ".tsv": config.FormatCSV,
	".gpkg": config.FormatGeoPackage,
}

// IsDataName reports whether a name ends as the files of a known format do.
func IsDataName(name string) bool {
	extension := extensionOf(name)
	return byExtension[extension] != "" || extension == ".zip" || extension == ".shp"
}

// readLayer refuses a snapshot in which not even a key can be read, since it would delete every row.
func (o origin) readLayer(ctx context.Context, f *file, known record.Known, each func(record.Record) error) error {
	var problem string
	legible := false
	err := o.read(ctx, f, known, func(r record.Record) error {
		if legible = legible || r.Problem == "" || r.ID.Name != "" || len(r.Fields) > 0; !legible && problem == "" {
			problem = r.Place.String() + ": " + r.Problem
		}
		return each(r)
	})
	if err == nil && !legible && problem != "" {
		return fault.Permanentf("correct the file", "no feature can be read; the first is %s", problem)
	}
	return err
}

func (o origin) read(ctx context.Context, f *file, known record.Known, each func(record.Record) error) error {
	in := format.Input{Name: f.name, Settings: o.settings, Known: known, Guessed: o.guessed}
	if o.State != nil {
		in.DB = o.State
	}
	c, err := f.unpack(ctx, in)
	if err != nil {
		return err
	}
	if c.isZip() {
		zip, err := archive.Open(c.Input)
		if err != nil {
			return err
		}
		defer zip.Close()
		if c, err = c.member(ctx, f, zip); err != nil {
			return err
		}
	}
	name, err := c.format()
	if err != nil {
		return err
	}
	return readAhead(ctx, readers[name], c.Input, each)
}
