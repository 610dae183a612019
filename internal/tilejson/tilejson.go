// Package tilejson reads what a tile server says of its layers: TileJSON 2 or 3,
// or the layer detail that pg_tileserv has in its place.
package tilejson

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

const deepestZoom = 30

// Layer is one layer of a server's tiles.
type Layer struct {
	// ID is empty where the server names no layers, as for raster tiles.
	ID               string
	MinZoom, MaxZoom int
	// OpenEnded is set where MaxZoom is only the format's default.
	OpenEnded bool
	// Fields is nil where the server does not say, which is not the same as none.
	Fields []string
}

// zooms takes numbers in quotes too, which is how MBTiles metadata has them.
type zooms struct {
	MinZoom json.Number `json:"minzoom"`
	MaxZoom json.Number `json:"maxzoom"`
}

type document struct {
	zooms
	Version string   `json:"tilejson"`
	Tiles   []string `json:"tiles"`
	Layers  []struct {
		zooms
		ID     string         `json:"id"`
		Fields map[string]any `json:"fields"`
	} `json:"vector_layers"`

	TileURL string `json:"tileurl"` // pg_tileserv's
}

// Parse returns a document's layers, and at least one.
func Parse(text []byte) ([]Layer, error) {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	var doc document
	if err := decode(text, &doc); err != nil {
		return nil, err
	}
	if doc.Version == "" && doc.Tiles == nil && doc.Layers == nil && doc.TileURL == "" {
		return nil, errors.New(`it has none of "tilejson", "tiles" and "vector_layers"`)
	}
	all := Layer{MaxZoom: deepestZoom, OpenEnded: true}
	if strings.HasPrefix(doc.Version, "2.0") || strings.HasPrefix(doc.Version, "2.1") {
		all.MaxZoom = 22
	}
	all, err := doc.narrow(all)
	if err != nil {
		return nil, err
	}
	if len(doc.Layers) == 0 {
		if doc.TileURL != "" {
			err = all.readDetail(text)
		}
		return []Layer{all}, err
	}

	layers := make([]Layer, len(doc.Layers))
	for i, l := range doc.Layers {
		if layers[i], err = l.narrow(all); err != nil {
			return nil, fmt.Errorf("in its layer %.60q, %w", l.ID, err)
		}
		if layers[i].ID = l.ID; l.Fields != nil {
			layers[i].Fields = slices.AppendSeq([]string{}, maps.Keys(l.Fields))
			slices.Sort(layers[i].Fields)
		}
	}
	return layers, nil
}

// readDetail reads pg_tileserv's keys, which other servers may use for anything.
func (l *Layer) readDetail(text []byte) error {
	var detail struct {
		ID         string `json:"id"`
		Properties []struct {
			Name string `json:"name"`
		} `json:"properties"`
	}
	err := decode(text, &detail)
	l.ID = detail.ID
	for _, p := range detail.Properties {
		l.Fields = append(l.Fields, p.Name)
	}
	return err
}

// narrow applies the zooms that are stated. A layer's stay within those that the
// whole states, since no tiles are asked for beyond them.
func (z zooms) narrow(l Layer) (Layer, error) {
	low, err := zoom("minzoom", z.MinZoom, 0)
	high, highErr := zoom("maxzoom", z.MaxZoom, deepestZoom)
	if err := cmp.Or(err, highErr); err != nil {
		return l, err
	} else if low > high {
		return l, fmt.Errorf("minzoom, %d, is above maxzoom, %d", low, high)
	}
	l.MinZoom = max(l.MinZoom, low)
	if z.MaxZoom != "" && (l.OpenEnded || high < l.MaxZoom) {
		l.MaxZoom, l.OpenEnded = high, false
	}
	return l, nil
}

func zoom(key string, stated json.Number, absent int) (int, error) {
	if stated == "" {
		return absent, nil
	}
	z, err := stated.Float64()
	if err != nil || z != math.Trunc(z) || z < 0 || z > deepestZoom {
		return 0, fmt.Errorf("%s is %.20s, and must be a whole number from 0 to %d", key, stated, deepestZoom)
	}
	return int(z), nil
}

// decode words its errors for the document's author. They quote none of it, as
// its tile URLs may hold a key.
func decode(text []byte, into any) error {
	err := json.Unmarshal(text, into)
	start := bytes.TrimSpace(text)
	syntax, malformed := errors.AsType[*json.SyntaxError](err)
	wrong, mistyped := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case err == nil:
		return nil
	case len(start) == 0:
		return errors.New("it is empty")
	case start[0] == '<':
		return errors.New("it is HTML or XML")
	case malformed && (!utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0):
		return errors.New("it is not UTF-8 text")
	case malformed:
		return fmt.Errorf("it is not valid JSON, at line %d", 1+bytes.Count(text[:max(syntax.Offset-1, 0)], []byte("\n")))
	case mistyped && wrong.Field == "":
		return errors.New("it is not a JSON object")
	case mistyped:
		kind, _, _ := strings.Cut(wrong.Value, " ")
		return fmt.Errorf("%q cannot be a JSON %s", strings.ReplaceAll(wrong.Field, "zooms.", ""), kind)
	}
	return errors.New("a minzoom or maxzoom is not a number")
}
