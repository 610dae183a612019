package event

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/georefresh/georefresh/internal/format/geojson"
	"github.com/georefresh/georefresh/internal/format/spatial"
)

// geometry returns a value as a record's geometry, in whichever form it has come.
func (d *Decoder) geometry(v value) (string, error) {
	switch {
	case v.Null:
		return "", nil
	case v.isArray():
		if xy, _ := v.elements(); len(xy) == 2 {
			return spatial.FromCoordinates(xy[0].Text, xy[1].Text, d.srid)
		}
	case v.isObject():
		return d.geometryObject(v)
	case strings.HasPrefix(v.Text, "{"):
		return geojson.Geometry([]byte(v.Text), d.srid)
	case v.isString():
		text, err := spatial.FromText(v.Text, d.srid)
		if wkb, notBase64 := base64.StdEncoding.DecodeString(v.Text); err != nil && notBase64 == nil && len(wkb) > 0 && wkb[0] <= 1 {
			return spatial.FromText(hex.EncodeToString(wkb), d.srid)
		}
		return text, err
	}
	return "", fmt.Errorf("%q holds no geometry, but %.40s", v.Name, v.Text)
}

func (d *Decoder) geometryObject(v value) (string, error) {
	o, _ := v.members()
	srid := d.srid
	if own, err := strconv.ParseInt(o.get("srid").Text, 10, 32); err == nil && own > 0 {
		srid = int(own)
	}
	if encoded := o.get("wkb"); !encoded.Null {
		wkb, err := base64.StdEncoding.DecodeString(encoded.Text)
		if err != nil || len(wkb) == 0 {
			return "", errors.New("the geometry's wkb is not base64")
		}
		return spatial.FromText(hex.EncodeToString(wkb), srid)
	}
	for _, pair := range [][2]string{{"x", "y"}, {"lon", "lat"}, {"lng", "lat"}, {"longitude", "latitude"}} {
		if o.has(pair[0]) && o.has(pair[1]) {
			return spatial.FromCoordinates(o.get(pair[0]).Text, o.get(pair[1]).Text, srid)
		}
	}
	return geojson.Geometry([]byte(v.Text), srid)
}

func isDeclaredGeometry(v value) bool {
	return strings.HasPrefix(v.schema.name(), "io.debezium.data.geometry.")
}

// isGeometryObject reports whether a value can be nothing else.
func isGeometryObject(v value) bool {
	if !v.isObject() || !strings.Contains(v.Text, `"wkb"`) && !strings.Contains(v.Text, `"type"`) {
		return false
	}
	o, _ := v.members()
	return o.has("wkb") && o.only("wkb", "srid", "x", "y") ||
		(o.get("coordinates").isArray() || o.get("geometries").isArray()) && slices.Contains(geoJSONTypes, o.get("type").Text)
}

var geoJSONTypes = []string{"Point", "LineString", "Polygon", "MultiPoint", "MultiLineString", "MultiPolygon", "GeometryCollection"}

var geometryText = regexp.MustCompile(`^(SRID=\d+;|(MULTI)?(POINT|LINESTRING|POLYGON) ?[ZM]* ?\(|010[1-7]0000[02468ACEace]0[0-9A-Fa-f]{16})`)

func isGeometryText(v value) bool { return v.isString() && geometryText.MatchString(v.Text) }

// isBlank reports whether a geometry is none, or one in EWKB that is empty or at 0 0.
func isBlank(geometry string) bool {
	const header = 18 // the byte order, the type and the SRID, in hex
	return geometry == "" || geometry[0] == '0' && strings.Trim(geometry[min(header, len(geometry)):], "0") == ""
}
