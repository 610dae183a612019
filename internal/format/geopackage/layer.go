package geopackage

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/format"
	"github.com/georefresh/georefresh/internal/format/crs"
	"github.com/georefresh/georefresh/internal/record"
)

const (
	maxLayers = 10_000
	// GDAL gives this srs_id to a layer with no CRS, where the standard has 0 and -1.
	undefinedSRS = 99999
)

type layer struct {
	table   string
	columns []column
	// The names of two of the columns. id is that of the integer primary key, if there is one.
	geometry, id string
	srs          int64
	crs          crs.Stated
}

func (f *file) chooseLayer(ctx context.Context, in format.Input) (*layer, error) {
	if _, err := f.vet(ctx, "gpkg_geometry_columns"); err != nil {
		return nil, err
	}
	var layers []*layer
	var names []string
	err := f.query(ctx, `
		SELECT substr(table_name, 1, 1000), substr(column_name, 1, 1000), srs_id
		FROM gpkg_geometry_columns NOT INDEXED LIMIT ?`, []any{maxLayers + 1}, func(rows *sql.Rows) error {
		l := new(layer)
		err := rows.Scan(&l.table, &l.geometry, &l.srs)
		layers, names = append(layers, l), append(names, l.table)
		return f.explain(ctx, err)
	})
	switch {
	case err != nil:
		return nil, err
	case layers == nil:
		return nil, fault.Permanentf("export it as a GeoPackage of features", "%s has no layer of features", f.name)
	case len(layers) > maxLayers:
		return nil, fault.Permanentf("export the layer by itself", "%s has over %d layers", f.name, maxLayers)
	}
	i, err := in.ChooseLayer(names)
	if err != nil {
		return nil, err
	}
	if err := f.findColumns(ctx, layers[i]); err != nil {
		return nil, err
	}
	return layers[i], f.findCRS(ctx, layers[i])
}

func (f *file) findColumns(ctx context.Context, l *layer) (err error) {
	if l.columns, err = f.vet(ctx, l.table); err != nil {
		return err
	} else if len(l.columns) > record.MaxColumns {
		return fault.Permanentf("export it with fewer", "the layer %.100q of %s has over %d columns", l.table, f.name, record.MaxColumns)
	}
	i := slices.IndexFunc(l.columns, func(c column) bool { return strings.EqualFold(c.name, l.geometry) })
	if i < 0 {
		return fault.Permanentf(resend, "the layer %.100q of %s lacks its geometry column %.100q", l.table, f.name, l.geometry)
	}
	l.geometry = l.columns[i].name
	keys := slices.DeleteFunc(slices.Clone(l.columns), func(c column) bool { return !c.key })
	if len(keys) == 1 && keys[0].declared == record.Bigint {
		l.id = keys[0].name
	}
	return nil
}

func (f *file) findCRS(ctx context.Context, l *layer) error {
	if l.srs == 0 || l.srs == -1 || l.srs == undefinedSRS {
		return nil
	} else if _, err := f.vet(ctx, "gpkg_spatial_ref_sys"); err != nil {
		return err
	}
	err := f.conn.QueryRowContext(ctx, `
		SELECT substr(organization, 1, 100), organization_coordsys_id, substr(definition, 1, ?)
		FROM gpkg_spatial_ref_sys NOT INDEXED WHERE srs_id = ?`, crs.MaxBytes, l.srs).Scan(&l.crs.Authority, &l.crs.Code, &l.crs.WKT)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	} else if strings.EqualFold(l.crs.Authority, "none") { // the code is then only the file's own
		l.crs.Authority, l.crs.Code = "", 0
	}
	return f.explain(ctx, err)
}
