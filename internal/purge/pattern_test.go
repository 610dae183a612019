package purge

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twpayne/go-geom"
	"pgregory.net/rapid"

	"github.com/georefresh/georefresh/internal/tile"
)

func TestNumbers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first := rapid.IntRange(0, 1<<24).Draw(t, "first")
		last := rapid.IntRange(first, 1<<24).Draw(t, "last")
		pattern := regexp.MustCompile("^" + numbers(first, last) + "$")
		require.Less(t, len(pattern.String()), 400)
		for _, n := range []int{0, first - 1, first, last, last + 1, last * 10, first / 10, rapid.IntRange(first, last).Draw(t, "n")} {
			require.Equal(t, first <= n && n <= last, pattern.MatchString(strconv.Itoa(n)), "%d in %s", n, pattern)
		}
	})
}

// someLines draws a set, and some of its tiles at each zoom.
func someLines(t *rapid.T) (set *tile.Set, dirty []tile.Tile) {
	maxZoom := rapid.IntRange(0, 12).Draw(t, "maxzoom")
	set = tile.NewSet(tile.Grid{MinZoom: rapid.IntRange(0, maxZoom).Draw(t, "minzoom"), MaxZoom: maxZoom, Buffer: 64})
	for range rapid.IntRange(1, 4).Draw(t, "lines") {
		lon, lat := rapid.Float64Range(-170, 170).Draw(t, "lon"), rapid.Float64Range(-70, 70).Draw(t, "lat")
		set.Add(geom.NewLineStringFlat(geom.XY, []float64{lon, lat, lon + rapid.Float64Range(-9, 9).Draw(t, "east"), lat + 3}))
	}
	all := slices.Collect(tilesTo(set, maxZoom))
	return set, rapid.SliceOfN(rapid.SampledFrom(all), 20, 20).Draw(t, "tiles")
}

var someTemplates = rapid.SampledFrom([]tile.Template{"/p.v1/{z}/{x}/{y}.mvt", "/p/{z}/{-y}/{x}", "/p/z{z}/x{x}_{y}", "/wmts?z={z}&x={x}&y={y}"})

func TestBansCoverEveryDirtyTile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		set, dirty := someLines(t)
		template := someTemplates.Draw(t, "template")
		patterns := bans(set, set.Cover(banPatches), template)
		for _, pattern := range patterns {
			require.Less(t, len(pattern), maxBan+100)
		}
		banned := regexp.MustCompile(strings.Join(patterns, "|"))
		for _, tile := range dirty {
			require.True(t, banned.MatchString(template.Of(tile)), tile)
			require.False(t, banned.MatchString("/other"+template.Of(tile)), tile)
		}
	})
}

func TestPrefixesCoverEveryDirtyTile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		set, dirty := someLines(t)
		template, room := "tiles.example"+someTemplates.Draw(t, "template"), rapid.IntRange(1, 500).Draw(t, "room")
		prefixes := prefixesOf(set, []string{"https://" + string(template)}, room)
		require.LessOrEqual(t, len(prefixes), room)
		for _, tile := range dirty {
			require.True(t, slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(template.Of(tile), p+"/") }), tile)
		}
	})
}
