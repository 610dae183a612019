package purge

import (
	"encoding/xml"
	"math"
	"strconv"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/tile"
)

// worldWidth is that of Web Mercator, in metres.
const worldWidth = 2 * math.Pi * 6378137

type truncateLayer struct {
	XMLName xml.Name `xml:"truncateLayer"`
	Layer   string   `xml:"layerName"`
}

type seedRequest struct {
	XMLName   xml.Name   `xml:"seedRequest"`
	Layer     string     `xml:"name"`
	Bounds    []string   `xml:"bounds>coords>double"`
	Gridset   string     `xml:"gridSetId"`
	ZoomStart int        `xml:"zoomStart"`
	ZoomStop  int        `xml:"zoomStop"`
	Format    string     `xml:"format"`
	Type      string     `xml:"type"`
	Threads   int        `xml:"threadCount"`
	Style     *parameter `xml:"parameters"`
}

type parameter struct {
	NameAndValue []string `xml:"entry>string"`
}

// truncations returns about limit requests at most, and at least one for each variant of the layer.
func truncations(c config.Cache, set *tile.Set, limit int64) []seedRequest {
	styles := []*parameter{nil} // the default
	for _, style := range c.Styles {
		styles = append(styles, &parameter{[]string{"STYLES", style}})
	}
	var variants []seedRequest
	for _, gridset := range c.Gridsets {
		for _, format := range c.Formats {
			for _, style := range styles {
				variants = append(variants, seedRequest{Layer: c.Layer, Gridset: gridset, Format: format, Style: style, Type: "truncate", Threads: 1})
			}
		}
	}

	var requests []seedRequest
	patches := set.Cover(max(1, int(limit)/len(variants)))
	for i, p := range patches {
		// A box takes the tiles above it along, so a patch needs none if the next one lies under it.
		if i+1 < len(patches) && under(patches[i+1].Tile, p.Tile) {
			continue
		}
		for _, r := range variants {
			r.Bounds, r.ZoomStart, r.ZoomStop = boundsOf(p.Tile, set.Grid().MaxZoom), set.Grid().MinZoom, p.Z
			if p.Deep {
				r.ZoomStop = set.Grid().MaxZoom
			}
			requests = append(requests, r)
		}
	}
	return requests
}

func under(t, above tile.Tile) bool {
	down := t.Z - above.Z
	return down > 0 && t.X>>down == above.X && t.Y>>down == above.Y
}

// boundsOf stays a quarter of the smallest tile within t, so that rounding takes no neighbour along.
func boundsOf(t tile.Tile, maxZoom int) []string {
	side, inset := math.Ldexp(worldWidth, -t.Z), math.Ldexp(worldWidth, -maxZoom-2)
	west, north := float64(t.X)*side-worldWidth/2, worldWidth/2-float64(t.Y)*side
	var bounds []string
	for _, metres := range []float64{west + inset, north - side + inset, west + side - inset, north - inset} {
		bounds = append(bounds, strconv.FormatFloat(metres, 'f', 3, 64))
	}
	return bounds
}
