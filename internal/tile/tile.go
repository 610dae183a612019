// Package tile finds the Web Mercator tiles that a change to some shapes makes
// dirty. It is pure: geometry in longitude and latitude goes in, tiles come out.
//
// A [Set] may hold tiles that did not change, but never misses one that did.
// Whatever it cannot afford or cannot place makes it coarser.
package tile

import "strconv"

const (
	maxZoom = 24
	extent  = 4096
	// slack widens the buffer because ST_AsMVTGeom rounds to whole units before
	// it clips, which draws in shapes that lie just outside.
	slack = 1
)

// Tile names one tile of the XYZ scheme, whose origin is in the north-west.
type Tile struct{ Z, X, Y int }

// String returns "z/x/y".
func (t Tile) String() string {
	return string(t.appendName(make([]byte, 0, len("24/16777215/16777215"))))
}

func (t Tile) appendName(b []byte) []byte {
	b = append(strconv.AppendInt(b, int64(t.Z), 10), '/')
	b = append(strconv.AppendInt(b, int64(t.X), 10), '/')
	return strconv.AppendInt(b, int64(t.Y), 10)
}

// child returns quadrant q of t: north-west, north-east, south-west, south-east.
func (t Tile) child(q int) Tile {
	return Tile{Z: t.Z + 1, X: t.X<<1 | q&1, Y: t.Y<<1 | q>>1}
}

// Grid describes the tiles of a layer. Zooms run from 0 to 24. Buffer is the
// margin drawn round each tile, from 0 to 4096, where a tile is 4096 wide.
type Grid struct{ MinZoom, MaxZoom, Buffer int }

func (g Grid) clamped() Grid {
	g.MaxZoom = min(max(g.MaxZoom, 0), maxZoom)
	g.MinZoom = min(max(g.MinZoom, 0), g.MaxZoom)
	g.Buffer = min(max(g.Buffer, 0), extent)
	return g
}

func (g Grid) hasZoom(z int) bool { return g.MinZoom <= z && z <= g.MaxZoom }

// reach is the distance, in tile widths, from a tile's centre to the edge of
// what it may draw.
func (g Grid) reach() float64 { return 0.5 + float64(g.Buffer+slack)/extent }
