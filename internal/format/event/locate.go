package event

import (
	"fmt"
	"slices"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/format/spatial"
	"github.com/georefresh/georefresh/internal/record"
)

var (
	// geometryNames hold the geometry even where there are coordinates beside them.
	geometryNames = []string{"geom", "geometry", "the_geom", "wkb_geometry", "geog", "geography"}
	// likelyNames hold it where nothing else does.
	likelyNames = []string{"location", "position", "shape", "point", "coordinates"}
)

// takeGeometry gives a record its geometry, and returns the columns that remain.
func (d *Decoder) takeGeometry(r *record.Record, columns, row object, s style) (object, error) {
	named := func(setting, path string) (value, error) {
		if columns.has(path) {
			return columns.get(path), nil
		} else if v, found := row.at(path); found {
			return v, nil
		}
		return value{}, fmt.Errorf("it has no field %q, which source.%s names", path, setting)
	}
	if d.settings.Longitude != "" {
		x, err := named("longitude", d.settings.Longitude)
		if err != nil {
			return columns, err
		}
		y, err := named("latitude", d.settings.Latitude)
		if err != nil {
			return columns, err
		}
		return columns, d.setPoint(r, x, y, s)
	}

	name := d.settings.Geometry
	if name == "" {
		at, err := d.locate(columns)
		if err != nil {
			return columns, err
		} else if at.Text < 0 {
			return columns, d.setPoint(r, columns[at.Longitude], columns[at.Latitude], s)
		}
		name = columns[at.Text].Name
	}
	v, err := named("geometry", name)
	if err != nil {
		return columns, err
	}
	if i := columns.index(name); i >= 0 {
		columns = slices.Concat(columns[:i], columns[i+1:])
	}
	if r.KeepGeometry = d.placeholder.is(v); !r.KeepGeometry {
		r.Geometry, err = d.geometry(v)
	}
	if d.Geometry == "" && r.Geometry != "" {
		d.Geometry = name
	}
	return columns, err
}

func (d *Decoder) setPoint(r *record.Record, x, y value, s style) error {
	longitude, err := d.field(x, s)
	if err != nil {
		return err
	}
	latitude, err := d.field(y, s)
	if err == nil {
		r.Geometry, err = spatial.FromCoordinates(longitude.Text, latitude.Text, d.srid)
	}
	return err
}

// locate finds the geometry where the settings do not name it, from the surest sign to the least.
func (d *Decoder) locate(columns object) (spatial.Columns, error) {
	first := func(signs ...func(value) bool) int {
		for _, sign := range signs {
			if i := slices.IndexFunc(columns, sign); i >= 0 {
				return i
			}
		}
		return -1
	}
	known := func(v value) bool { return d.Geometry != "" && v.Name == d.Geometry }
	usual := func(v value) bool { return slices.Contains(geometryNames, record.Fold(v.Name)) }
	likely := func(v value) bool {
		return (v.Null || v.Type == record.JSON) && slices.Contains(likelyNames, record.Fold(v.Name))
	}

	if i := first(known, usual, isDeclaredGeometry, isGeometryObject); i >= 0 {
		return spatial.Columns{Text: i}, nil
	}
	at, err := d.usual.find(columns, d.settings)
	if err == nil {
		return at, nil
	} else if i := first(isGeometryText, likely); i >= 0 {
		return spatial.Columns{Text: i}, nil
	}
	return at, err
}

// usualColumns remembers the last answer of [spatial.Find], since messages seldom differ in their names.
type usualColumns struct {
	names []string
	at    spatial.Columns
	err   error
}

func (u *usualColumns) find(columns object, s config.Source) (spatial.Columns, error) {
	if u.names == nil || !slices.EqualFunc(u.names, columns, func(name string, v value) bool { return name == v.Name }) {
		u.names = make([]string, len(columns))
		for i, v := range columns {
			u.names[i] = v.Name
		}
		u.at, u.err = spatial.Find(u.names, s)
	}
	return u.at, u.err
}
