// Package spatial finds the geometry in a record of plain fields: a longitude
// and a latitude, or well-known text.
package spatial

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/record"
)

// ErrNone is in the error of [Find] where the geometry's columns are not there.
var ErrNone = errors.New("no column holds the geometry")

const remedy = "name the columns in source.longitude and source.latitude, or in source.geometry"

// The usual names, which are compared by their letters and digits alone.
var (
	longitudes = []string{"longitude", "lon", "lng", "long", "decimal_longitude", "longitude_deg", "lon_deg"}
	latitudes  = []string{"latitude", "lat", "decimal_latitude", "latitude_deg", "lat_deg"}
	texts      = []string{"wkt", "geometry", "geom", "the_geom", "wkt_geom", "geom_wkt", "geometry_wkt", "wkt_geometry", "ewkt", "wkb", "wkb_geometry"}
	xs         = []string{"x", "point_x", "x_coord", "easting"}
	ys         = []string{"y", "point_y", "y_coord", "northing"}
)

// Columns says where the geometry is, by position among the names. Either Text
// or both of the others are -1. The coordinates stay columns, and Text does not.
type Columns struct{ Longitude, Latitude, Text int }

// Find returns the columns that the settings name, or else those that have the usual names.
func Find(names []string, s config.Source) (Columns, error) {
	switch {
	case s.Geometry != "":
		text, err := named(names, s.Geometry, "source.geometry")
		return Columns{-1, -1, text}, err
	case s.Longitude != "":
		longitude, err := named(names, s.Longitude, "source.longitude")
		if err != nil {
			return Columns{-1, -1, -1}, err
		}
		latitude, err := named(names, s.Latitude, "source.latitude")
		return Columns{longitude, latitude, -1}, err
	}

	plain := make([]string, len(names))
	for i, name := range names {
		plain[i] = letters(name)
	}
	found := pairs(plain, longitudes, latitudes)
	for _, text := range among(plain, texts) {
		found = append(found, Columns{-1, -1, text})
	}
	// Beside degrees, x and y are a projection's, and matter only if source.srid may be that one.
	if len(found) == 0 || SRID(s) != WGS84 {
		found = append(found, pairs(plain, xs, ys)...)
	}
	switch len(found) {
	case 1:
		return found[0], nil
	case 0:
		return Columns{-1, -1, -1}, fault.Permanentf(remedy,
			"%w: the names looked for are %s with %s; x with y; or %s; and the columns are %s", ErrNone,
			strings.Join(longitudes[:4], ", "), strings.Join(latitudes[:2], ", "), strings.Join(texts[:4], ", "), list(names))
	}
	return Columns{-1, -1, -1}, fault.Permanentf(remedy, "the geometry may be in %s, or in %s", found[0].describe(names), found[1].describe(names))
}

func (c Columns) describe(names []string) string {
	if c.Text >= 0 {
		return fmt.Sprintf("%q", names[c.Text])
	}
	return fmt.Sprintf("%q and %q", names[c.Longitude], names[c.Latitude])
}

func named(names []string, want, key string) (int, error) {
	folded := record.Fold(want)
	i := slices.IndexFunc(names, func(name string) bool { return record.Fold(name) == folded })
	if i < 0 {
		return i, fault.Permanentf("correct "+key, "%w: %s names %q, and the columns are %s", ErrNone, key, want, list(names))
	}
	return i, nil
}

func pairs(plain, first, second []string) (found []Columns) {
	seconds := among(plain, second)
	for _, x := range among(plain, first) {
		for _, y := range seconds {
			found = append(found, Columns{x, y, -1})
		}
	}
	return found
}

// among stops at two, which are ambiguous enough.
func among(plain, usual []string) (found []int) {
	for i, name := range plain {
		if slices.ContainsFunc(usual, func(u string) bool { return sameLetters(name, u) }) {
			if found = append(found, i); len(found) == 2 {
				break
			}
		}
	}
	return found
}

func sameLetters(plain, usual string) bool {
	before, after, _ := strings.Cut(usual, "_")
	return len(plain) == len(before)+len(after) && strings.HasPrefix(plain, before) && strings.HasSuffix(plain, after)
}

// letters makes "Point X" and "Longitude (°)" into pointx and longitude.
func letters(name string) string {
	if unit := strings.IndexAny(name, "(["); unit > 0 {
		name = name[:unit]
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

func list(names []string) string {
	const most = 20
	var shown []string
	for _, name := range names[:min(most, len(names))] {
		shown = append(shown, fmt.Sprintf("%.40q", name))
	}
	if len(names) > most {
		shown = append(shown, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(shown, ", ")
}
