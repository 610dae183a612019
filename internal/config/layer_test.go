package config_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
)

const cachedPipeline = `
database: postgres://h/d
pipelines:
  p:
    source: {table: t}
    target: {table: live.t}
    tiles:
      minzoom: 3
      buffer: 8
      properties: [name]
      public_url: https://maps.example/tiles/p/{z}/{x}/{y}.mvt
      purge:
        - {type: nginx, name: inner, urls: ["http://n/tiles/p/{z}/{x}/{y}.mvt", "http://n/p/{z}/{x}/{y}.png"]}
        - {type: varnish, name: other, url: "http://v/p/{z}/{x}/{y}", after: [inner]}
        - {type: fastly, name: edge, service: s, token: "${TOKEN}", tags: true, after: [other]}
        - {type: disk, name: files, dir: d, path: "tiles/p/{z}/{x}/{y}.mvt"}
        - {type: list, name: list, dir: expired}
    rollups:
      - {measures: {n: count(*)}, `

func withRollup(t *testing.T, keys string) (*config.Config, error) {
	t.Setenv("TOKEN", "hidden")
	return config.Parse("/etc/georefresh.yml", []byte(cachedPipeline+strings.ReplaceAll(keys, "GRID", "grid: {size: 1}")+"}"))
}

func TestARollupsLayerInheritsWhatIsSafe(t *testing.T) {
	c, err := withRollup(t, `table: 'live."By cell"', GRID, tiles: {buffer: 0, maxzoom: 9}`)
	require.NoError(t, err)
	assert.Equal(t, []string{"By_cell", "p"}, c.ServedLayers())
	l, _ := c.ServedLayer("By_cell")
	tiles := l.Tiles()
	assert.Equal(t, []int{3, 9, 0}, []int{tiles.MinZoom, tiles.MaxZoom, tiles.Buffer})
	assert.Nil(t, tiles.Properties)
	assert.Equal(t, "https://maps.example/tiles/By_cell/{z}/{x}/{y}.mvt", tiles.PublicURL)
	assert.Equal(t, []string{"inner", "edge"}, tiles.LiveAfter)
	require.Len(t, tiles.Purge, 3)
	assert.Equal(t, []string{"http://n/tiles/By_cell/{z}/{x}/{y}.mvt"}, tiles.Purge[0].Templates())
	assert.Equal(t, []string{"inner"}, tiles.Purge[1].After, "it stays in front of what is behind the one that is left out")
	assert.Equal(t, "/etc/expired", tiles.Purge[2].Dir)
	assert.Len(t, l.Pipeline.Tiles.Purge[0].Templates(), 2, "the pipeline's own stay as they are")
}

func TestARollupsOwnCachesReplaceThePipelines(t *testing.T) {
	c, err := withRollup(t, `table: a, layer: b, serve: false, GRID, tiles: {purge: [{type: varnish, name: own, url: "http://v/a/{z}/{x}/{y}"}]}`)
	require.NoError(t, err)
	assert.Equal(t, []string{"p"}, c.ServedLayers())
	l := c.Pipelines["p"].Layers()[1]
	assert.Equal(t, "b", l.Name)
	assert.Len(t, l.Tiles().Purge, 1)
	assert.Equal(t, []string{"own"}, l.Tiles().LiveAfter)
	assert.Empty(t, l.Tiles().PublicURL)
}

func TestMistakesInARollupsLayer(t *testing.T) {
	for keys, says := range map[string]string{
		"table: stats.p, GRID": `"p" is the layer of the pipeline p too`,
		"table: a.x, GRID}\n      - {measures: {n: count(*)}, table: b.x, GRID": `"x" is the layer of the rollup a.x too`,
		"table: a, GRID, layer: a/b":                   "layer: a name has up to 63",
		"table: a, tiles: {maxzoom: 3}":                "tiles: is only for a rollup with a geometry",
		"table: a, GRID, tiles: {maxzoom: 2}":          "maxzoom: must be from 3 to 24",
		"table: a, GRID, tiles: {properties: [m]}":     `the rollup has no column "m"`,
		"table: a, GRID, tiles: {live_after: [other]}": `"other" is not the`,
	} {
		_, err := withRollup(t, keys)
		assert.ErrorContains(t, err, says, keys)
	}
}
