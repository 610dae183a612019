package geojson

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// crsName matches EPSG:27700, urn:ogc:def:crs:EPSG::27700, http://www.opengis.net/def/crs/EPSG/0/27700 and their like.
var crsName = regexp.MustCompile(`^(?:[^,]*[:/])?(?:epsg|esri)(?:\.xml#|:|[:/][0-9.]*[:/])([1-9][0-9]{0,5})$`)

// aliases has the names, and the codes, that spatial_ref_sys knows by another.
var aliases = map[string]int{
	"crs84": 4326, "crs84h": 4326, "crs:84": 4326, "wgs84": 4326, "wgs 84": 4326, "crs83": 4269, "crs27": 4267,
	"900913": 3857, "102100": 3857, "102113": 3857,
}

// CRS returns the SRID that a `crs` member of GeoJSON 2008 names, and 0 for null.
func CRS(value []byte) (int, error) {
	var crs struct {
		Properties struct {
			Name, URN, Href string
			Code            json.Number
		}
	}
	named := &crs.Properties
	if json.Unmarshal(value, &named.Name) != nil {
		_ = json.Unmarshal(value, &crs) // what does not fit stays empty, and is reported below
	} else if named.Name == "" {
		return 0, nil
	}
	if named.Code != "" {
		named.Name = "EPSG:" + named.Code.String()
	}
	given := cmp.Or(named.Name, named.URN)
	name := strings.ToLower(strings.TrimSpace(given))
	if srid := cmp.Or(aliases[name], aliases[name[strings.LastIndexAny(name, ":/")+1:]]); srid != 0 {
		return srid, nil
	}
	if match := crsName.FindStringSubmatch(name); match != nil {
		if srid, _ := strconv.Atoi(match[1]); srid <= 998_999 { // PostGIS would change a higher one
			return srid, nil
		}
	}
	switch {
	case given != "":
		return 0, fmt.Errorf("its crs, %.100q, is not known", given)
	case named.Href != "":
		return 0, fmt.Errorf("its crs is a link to %.100q, which is not followed", named.Href)
	}
	return 0, fmt.Errorf("its crs, %s, names no coordinate system", brief(value))
}
