package shapefile

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twpayne/go-geom/encoding/ewkbhex"
)

var shapesOfLayers = map[string][]string{
	"towns":        {"POINT (530000 180000)", "", "POINT (1 2)"},
	"pointz":       {"POINT Z (1 2 3)"},
	"pointm":       {"POINT M (1 2 4)"},
	"pointzm":      {"POINT ZM (1 2 3 4)"},
	"multipoint":   {"MULTIPOINT (1 2,3 4)"},
	"multipointm":  {"MULTIPOINT M (1 2 5,3 4 6)"},
	"multipointzm": {"MULTIPOINT ZM (1 2 3 4,5 6 7 8)"},
	"line":         {"LINESTRING (0 0,1 1)", "MULTILINESTRING ((0 0,1 1),(2 2,3 3,4 2))"},
	"linem":        {"LINESTRING M (0 0 5,1 1 6)"},
	"linez":        {"LINESTRING Z (0 0 5,1 1 6)"},
	"polygon": {
		"POLYGON ((0 0,0 9,9 9,9 0,0 0),(1 1,2 1,2 2,1 1))",
		"MULTIPOLYGON (((3 3,3 6,6 6,6 3,3 3),(4 4,5 4,5 5,4 4)),((0 0,0 9,9 9,9 0,0 0),(2 2,7 2,7 7,2 7,2 2)))",
	},
	"polygonm":  {"POLYGON M ((0 0 1,0 9 2,9 9 3,0 0 1))"},
	"polygonzm": {"POLYGON ZM ((0 0 1 5,0 9 2 6,9 9 3 7,0 0 1 5))"},
	"patch": {
		"MULTIPOLYGON Z (((0 0 0,0 1 0,1 0 1,0 0 0)),((0 1 0,1 0 1,1 1 1,0 1 0)))",
		"MULTIPOLYGON Z (((0 0 0,0 1 0,1 1 1,0 0 0)),((0 0 0,1 1 1,1 0 1,0 0 0)))",
		"MULTIPOLYGON Z (((0 0 1,0 9 1,9 9 1,0 0 1),(1 2 1,2 8 1,1 8 1,1 2 1)))",
	},
}

func TestEveryTypeOfShape(t *testing.T) {
	for layer, want := range shapesOfLayers {
		var got []string
		for _, r := range fixture(t, layer).read(t) {
			assert.Empty(t, r.Problem)
			got = append(got, asText(t, r.Geometry))
		}
		assert.Equal(t, want, got, layer)
	}
}

func polygon(t *testing.T, rings ...[]float64) []byte {
	var starts []int32
	var xy []float64
	for _, r := range rings {
		starts, xy = append(starts, int32(len(xy)/2)), append(xy, r...)
	}
	return pack(t, int32(kindPolygon), [4]float64{}, int32(len(rings)), int32(len(xy)/2), starts, xy)
}

func TestShapesAsOtherProgramsWriteThem(t *testing.T) {
	square, hole := []float64{0, 0, 0, 9, 9, 9, 9, 0, 0, 0}, []float64{1, 1, 2, 1, 2, 2, 1, 1}
	for name, c := range map[string]struct {
		shape []byte
		want  string
	}{
		"a hole before its shell": {polygon(t, hole, square), "POLYGON ((0 0,0 9,9 9,9 0,0 0),(1 1,2 1,2 2,1 1))"},
		"a hole in no shell": {
			polygon(t, square, []float64{11, 1, 12, 1, 12, 2, 11, 1}),
			"MULTIPOLYGON (((0 0,0 9,9 9,9 0,0 0)),((11 1,12 1,12 2,11 1)))",
		},
		"all rings the other way round": {
			polygon(t, []float64{0, 0, 9, 0, 9, 9, 0, 0}, []float64{5, 1, 6, 2, 6, 1, 5, 1}),
			"POLYGON ((0 0,9 0,9 9,0 0),(5 1,6 2,6 1,5 1))",
		},
		"a hole that touches its shell, and is in the box of a smaller one": {
			polygon(t, []float64{20, 0, 20, 20, 40, 0, 20, 0}, []float64{0, 0, 0, 9, 9, 0, 0, 0}, nil,
				[]float64{9, 1, 2, 9, 9, 9, 9, 1}, []float64{0, 5, 3, 3, 3, 5, 0, 5}),
			"MULTIPOLYGON (((20 0,20 20,40 0,20 0)),((0 0,0 9,9 0,0 0),(0 5,3 3,3 5,0 5)),((9 1,2 9,9 9,9 1)))",
		},
		"no rings":                  {polygon(t), "MULTIPOLYGON EMPTY"},
		"measures that say no data": {pack(t, int32(11), []float64{1, 2, 3, -math.MaxFloat64}), "POINT Z (1 2 3)"},
		"one that does": {
			pack(t, int32(28), [4]float64{}, int32(2), []float64{1, 2, 3, 4}, [2]float64{}, []float64{5, -1e39}),
			"MULTIPOINT M (1 2 5,3 4 NaN)",
		},
	} {
		got, err := new(encoder).encode(c.shape)
		require.NoError(t, err, name)
		assert.Equal(t, c.want, asText(t, got), name)
	}
}

func TestShapesThatCannotBeRead(t *testing.T) {
	for want, shape := range map[string][]byte{
		"shorter than its counts": pack(t, int32(kindLine), [4]float64{}, int32(1), int32(math.MaxInt32), int32(0)),
		"unknown type 7":          pack(t, int32(7)),
		"out of order":            pack(t, int32(kindLine), [4]float64{}, int32(2), int32(1), []int32{0, 5}, [2]float64{}),
		"in no part":              pack(t, int32(kindLine), [4]float64{}, int32(0), int32(1), [2]float64{}),
	} {
		_, err := new(encoder).encode(shape)
		assert.ErrorContains(t, err, want)
	}
}

func FuzzShape(f *testing.F) {
	for layer := range shapesOfLayers {
		f.Add(fixture(f, layer)["a.shp"][headerBytes+entryBytes:])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if got, err := new(encoder).encode(data); err == nil && got != "" {
			_, err := ewkbhex.Decode(got)
			require.NoError(t, err)
		}
	})
}
