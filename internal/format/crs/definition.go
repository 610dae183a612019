package crs

import (
	"math"
	"strings"
)

// definition is all that decides where a pair of coordinates lies, in one form
// for the OGC's and Esri's dialects of WKT 1.
type definition struct {
	name               string
	datum              datum
	radius, flattening float64
	meridian           float64
	angleUnit, unit    float64
	projection         projection
	// turned has the axes' directions, unless they are east and north.
	turned string
}

func define(root *node) (d definition, ok bool) {
	geographic := root
	if root.is("PROJCS") {
		geographic = root.child("GEOGCS")
		d.projection = projectionOf(root)
	}
	ellipsoid := geographic.child("DATUM").child("SPHEROID")
	if !geographic.is("GEOGCS") || ellipsoid == nil {
		return d, false
	}
	d.name, d.datum = root.text(0), datumOf(geographic)
	d.radius, d.flattening = ellipsoid.number(1), ellipsoid.number(2)
	d.meridian = geographic.child("PRIMEM").number(1)
	d.angleUnit, d.unit = geographic.child("UNIT").number(1), root.child("UNIT").number(1)

	if axes := root.all("AXIS"); len(axes) >= 2 {
		// Round a pole, both are said to point the same way.
		x, y := fold(axes[0].text(1)), fold(axes[1].text(1))
		if both := x + y; x != y && both != "eastnorth" && both != "northeast" {
			d.turned = both
		}
	}
	return d, true
}

// equals allows for the rounding of numbers in text, which moves no point by more than about a centimetre.
func (d definition) equals(o definition) bool {
	return d.datum.equals(o.datum) && d.turned == o.turned && d.projection.method == o.projection.method &&
		near(d.radius, o.radius, 1e-3) && near(d.flattening, o.flattening, 1e-5) && near(d.meridian, o.meridian, degrees) &&
		near(d.angleUnit/o.angleUnit, 1, ratio) && near(d.unit/o.unit, 1, ratio) &&
		sameParameters(d.projection.parameters, o.projection.parameters)
}

// The differences that rounding explains.
const (
	degrees = 1e-7
	length  = 5e-3
	ratio   = 1e-9
)

func sameParameters(a, b map[string]float64) bool {
	for name := range a {
		tolerance := degrees
		if strings.HasPrefix(name, "false") {
			tolerance = length
		} else if name == scale {
			tolerance = ratio
		}
		if value, has := b[name]; !has || !near(a[name], value, tolerance) {
			return false
		}
	}
	return len(a) == len(b)
}

func near(a, b, tolerance float64) bool { return math.Abs(a-b) <= tolerance }
