package event

import (
	"cmp"

	"github.com/georefresh/georefresh/internal/format/geojson"
	"github.com/georefresh/georefresh/internal/record"
)

func isGeoJSON(o object) bool {
	kind := o.get("type").Text
	return kind == "Feature" || kind == "FeatureCollection" ||
		o.has("geometry") && o.get("properties").isObject() && o.only("id", "geometry", "properties") ||
		kind != "" && len(o) > 1 && o.only("type", "coordinates", "geometries", "crs", "bbox")
}

// features reads a feature, a collection of them, or a bare geometry. o has the members of v.
func (d *Decoder) features(m message, v value, o object) (Event, error) {
	if o.get("type").Text != "FeatureCollection" {
		return change(d.feature(m, v.Text, d.srid)), nil
	}
	features, err := o.get("features").elements()
	if err != nil {
		return Event{}, err
	}
	srid := 0
	if crs := o.get("crs"); !crs.Null {
		if srid, err = geojson.CRS([]byte(crs.Text)); err != nil {
			return Event{}, err
		}
	}
	if len(features) > 1 {
		m.key = nil // they cannot all have it
	}
	var e Event
	for _, f := range features {
		e.Records = append(e.Records, d.feature(m, f.Text, cmp.Or(srid, d.srid)))
	}
	return e, nil
}

func (d *Decoder) feature(m message, text string, srid int) record.Record {
	r := geojson.Feature([]byte(text), srid)
	d.fill(&r, m, d.columns(newObject(r.Fields, nil)), byHand)
	return r
}
