package spatial_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/format/spatial"
)

func TestFind(t *testing.T) {
	for _, c := range []struct {
		names    string
		settings config.Source
		want     [3]int
		refusal  string
	}{
		{names: "id,LAT,Lng", want: [3]int{2, 1, -1}},
		{names: "Longitude (°),decimalLatitude", want: [3]int{0, 1, -1}},
		{names: "POINT_X,POINT_Y", want: [3]int{0, 1, -1}},
		{names: "x,y,lon,lat", want: [3]int{2, 3, -1}},
		{names: "long,the_geom", want: [3]int{-1, -1, 1}},
		{names: "lon,lat,Shape", settings: config.Source{Geometry: "shape"}, want: [3]int{-1, -1, 2}},
		{names: "wkt,N,E", settings: config.Source{Longitude: "e", Latitude: "n"}, want: [3]int{2, 1, -1}},
		{names: "x,y,lon,lat", settings: config.Source{SRID: 27700}, refusal: `may be in "lon" and "lat", or in "x" and "y"`},
		{names: "lon,lng,lat", refusal: `may be in "lon" and "lat", or in "lng" and "lat"`},
		{names: "id,lat", refusal: "no column holds the geometry"},
		{names: "lon,lat", settings: config.Source{Geometry: "shape"}, refusal: `source.geometry names "shape", and the columns are "lon", "lat"`},
	} {
		got, err := spatial.Find(strings.Split(c.names, ","), c.settings)
		if c.refusal != "" {
			require.ErrorContains(t, err, c.refusal)
			continue
		}
		require.NoError(t, err)
		assert.Equal(t, c.want, [3]int{got.Longitude, got.Latitude, got.Text}, c.names)
	}
}

const (
	xy    = "000000000000f03f0000000000000040"
	point = "0101000020e6100000" + xy
)

func TestFromCoordinates(t *testing.T) {
	got, err := spatial.FromCoordinates(" 1", "2.0", 4326)
	require.NoError(t, err)
	assert.Equal(t, point, got)

	got, err = spatial.FromCoordinates("", " ", 4326)
	require.NoError(t, err)
	assert.Empty(t, got)

	for _, bad := range []string{"", "north", "NaN", "1e999", "0x1p2"} {
		_, err := spatial.FromCoordinates("1", bad, 4326)
		require.ErrorContains(t, err, "the latitude", bad)
	}
}

func TestFromTextKeepsAGeometrysOwnSRID(t *testing.T) {
	for text, want := range map[string]string{
		" ":                       "",
		"point z (1 2 3)":         "SRID=4326;point z (1 2 3)",
		"srid=3857; POINT(1 2)":   "SRID=3857;POINT(1 2)",
		"SRID=0;POINT EMPTY":      "SRID=4326;POINT EMPTY",
		"0101000000" + xy:         point,
		`\x0101000000` + xy:       point,
		"010100002000000000" + xy: point,
		"0101000020110f0000" + xy: "0101000020110f0000" + xy,
		"0000000001" + xy:         "0020000001000010e6" + xy,
	} {
		got, err := spatial.FromText(text, 4326)
		require.NoError(t, err, text)
		assert.Equal(t, want, got)
	}
	for _, text := range []string{"Paris", "SRID=x;POINT(1 2)", "0101", "01zz", strings.Repeat("GEOMETRYCOLLECTION(", 101)} {
		_, err := spatial.FromText(text, 4326)
		require.Error(t, err, text)
	}
}
