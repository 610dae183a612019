package crs

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"strings"
)

// projection has folded names, and no parameter that is at its default.
type projection struct {
	method     string
	parameters map[string]float64
}

const (
	latitude  = "latitudeoforigin"
	parallel1 = "standardparallel1"
	parallel2 = "standardparallel2"
	scale     = "scalefactor"
	gridAngle = "rectifiedgridangle"
)

// synonyms has the names of methods and parameters that differ between dialects.
var synonyms = map[string]string{
	"albers":                   "albersconicequalarea",
	"cassini":                  "cassinisoldner",
	"doublestereographic":      "obliquestereographic",
	"gausskruger":              "transversemercator",
	"lambertconformalconic1sp": "lambertconformalconic",
	"lambertconformalconic2sp": "lambertconformalconic",
	"mercator1sp":              "mercator",
	"mercator2sp":              "mercator",

	"hotineobliquemercatorazimuthnaturalorigin": "hotineobliquemercator",
	"rectifiedskeworthomorphicnaturalorigin":    "hotineobliquemercator",
	"rectifiedskeworthomorphiccenter":           "hotineobliquemercatorazimuthcenter",

	"latitudeofcenter":  latitude,
	"longitudeofcenter": "centralmeridian",
	"longitudeoforigin": "centralmeridian",
	"xyplanerotation":   gridAngle,
}

func usualName(name string) string {
	name = fold(name)
	return cmp.Or(synonyms[name], name)
}

// WKT 1 has no method for Web Mercator. Older programs write it as a plain
// Mercator, which is up to 40 km away, and only its name tells.
var webMercatorName = regexp.MustCompile(`pseudomercator|webmercator|popularvisuali|google|sphericalmercator`)

func projectionOf(root *node) projection {
	method, p := usualName(root.child("PROJECTION").text(0)), map[string]float64{}
	for _, parameter := range root.all("PARAMETER") {
		p[usualName(parameter.text(0))] = parameter.number(1)
	}
	extension := root.child("EXTENSION").text(1)

	switch method {
	case "mercator":
		if strings.Contains(extension, "+nadgrids=@null") || webMercatorName.MatchString(fold(root.text(0))) {
			method, extension = "mercatorauxiliarysphere", ""
		}
	case "lambertconformalconic", "albersconicequalarea":
		orderParallels(p)
	case "stereographicnorthpole", "stereographicsouthpole":
		method, p[latitude], p[parallel1] = "polarstereographic", p[parallel1], 0
	case "stereographic":
		if math.Abs(p[latitude]) == 90 {
			method = "polarstereographic"
		}
	case "hotineobliquemercator", "hotineobliquemercatorazimuthcenter":
		if _, has := p[gridAngle]; !has {
			p[gridAngle] = p["azimuth"]
		}
		p[gridAngle], p["azimuth"] = math.Mod(p[gridAngle]+360, 360), math.Mod(p["azimuth"]+360, 360)
	case "krovak":
		if p["xscale"] == -1 && p["yscale"] == 1 && p[gridAngle] == 90 { // east and north
			p["xscale"], p["yscale"], p[gridAngle] = 0, 0, 0
		}
	}
	maps.DeleteFunc(p, func(name string, value float64) bool {
		return name == scale && value == 1 || name != scale && value == 0
	})
	// An extension overrides the rest in ways that we cannot compare.
	return projection{method: method + extension, parameters: p}
}

// orderParallels gives a cone two standard parallels, the lower one first.
func orderParallels(p map[string]float64) {
	a, has := p[parallel1]
	if !has {
		a = p[latitude]
	}
	b, has := p[parallel2]
	if !has {
		b = a
	}
	p[parallel1], p[parallel2] = min(a, b), max(a, b)
}
