package purge

import (
	"github.com/twpayne/go-geom"

	"github.com/georefresh/georefresh/internal/tile"
)

func request(set *tile.Set) Request {
	return Request{Pipeline: "parcels", Batch: 7, BatchKey: "refresh-parcels/12", Tiles: set}
}

// pointAt has one tile at each of the zooms 1 to 3, or four if it is at 0,0.
func pointAt(lon, lat float64) Request {
	set := tile.NewSet(tile.Grid{MinZoom: 1, MaxZoom: 3, Buffer: 64})
	set.Add(geom.NewPointFlat(geom.XY, []float64{lon, lat}))
	return request(set)
}

// world lists every tile up to a zoom.
func world(maxZoom int) Request {
	set := tile.NewSet(tile.Grid{MaxZoom: maxZoom})
	set.Add(geom.NewPolygonFlat(geom.XY, []float64{-180, -90, 180, -90, 180, 90, -180, 90, -180, -90}, []int{10}))
	return request(set)
}

func baseline() Request {
	req := pointAt(0, 0)
	req.Tiles.AddAll()
	return req
}

func nothing() Request { return request(tile.NewSet(tile.Grid{})) }
