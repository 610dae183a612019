package smoke

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// The numbers of the fields of a vector tile.
const (
	tileLayers = 3

	layerName, layerFeatures, layerKeys, layerValues = 1, 2, 3, 4

	featureID, featureTags, featureType, featureGeometry = 1, 2, 3, 4
)

// digest is equal for two renders of the same rows. Most servers render in no
// fixed order, so it goes by a vector tile's features, and by any other tile's bytes.
func digest(tile []byte) []byte {
	if features, ok := featuresOf(tile); ok {
		slices.Sort(features)
		tile = []byte(strings.Join(features, "\n"))
	}
	sum := sha256.Sum256(tile)
	return sum[:]
}

// featuresOf returns a text for each feature, or false if this is no vector tile.
func featuresOf(data []byte) (texts []string, ok bool) {
	tile, ok := fieldsOf(data)
	if !ok || len(tile) > 1 || len(tile) == 1 && tile[tileLayers] == nil {
		return nil, false
	}
	for _, data := range tile[tileLayers] {
		layer, ok := fieldsOf(data)
		if !ok {
			return nil, false
		}
		for _, data := range layer[layerFeatures] {
			feature, ok := fieldsOf(data)
			properties, known := propertiesOf(slices.Concat(feature[featureTags]...), layer[layerKeys], layer[layerValues])
			if !ok || !known {
				return nil, false
			}
			texts = append(texts, fmt.Sprintf("%x %x %x %x %s", layer[layerName], feature[featureID], feature[featureType], feature[featureGeometry], properties))
		}
	}
	return texts, true
}

// propertiesOf looks up a feature's tags, which are pairs of positions in its layer's keys and values.
func propertiesOf(tags []byte, keys, values [][]byte) (properties []string, ok bool) {
	for len(tags) > 0 {
		key, n := protowire.ConsumeVarint(tags)
		value, m := protowire.ConsumeVarint(tags[max(n, 0):])
		if n < 0 || m < 0 || key >= uint64(len(keys)) || value >= uint64(len(values)) {
			return nil, false
		}
		properties, tags = append(properties, fmt.Sprintf("%x=%x", keys[key], values[value])), tags[n+m:]
	}
	slices.Sort(properties)
	return properties, true
}

// fieldsOf splits a protocol buffer into the encoded values of each field.
func fieldsOf(data []byte) (map[protowire.Number][][]byte, bool) {
	fields := map[protowire.Number][][]byte{}
	for len(data) > 0 {
		number, kind, n := protowire.ConsumeTag(data)
		if n < 0 {
			return nil, false
		}
		m := protowire.ConsumeFieldValue(number, kind, data[n:])
		if m < 0 {
			return nil, false
		}
		value := data[n : n+m]
		if kind == protowire.BytesType {
			value, _ = protowire.ConsumeBytes(value)
		}
		fields[number], data = append(fields[number], value), data[n+m:]
	}
	return fields, true
}
