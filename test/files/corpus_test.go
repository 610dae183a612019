//go:build corpus

package files

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/record"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/files"
	"github.com/georefresh/georefresh/internal/source/inbox"
	"github.com/georefresh/georefresh/internal/testenv"
)

// causes has what must be said of each file that does not load whole, and a pattern for the end of its path.
var causes = map[string]string{
	"no column holds the geometry": `csvs/\w+`,
	"is not GeoJSON":               `json/\w+|notype|unknowntype|bad-object-type|missing_type|wrong_geometry_type`,
	`no array "features"`:          `bad/featurecollection(-obj)?|features_is_object|no_features_member`,
	`"features", but its type is`:  `duplicate-properties|(feature|geometry)_changed_semantics|nulltype|unknown_type`,
	"which is no GeoJSON":          `rootstring`,
	"not valid JSON":               `bad-json`,
	"is null, and no":              `badfeature|nullfeature|geometrycollection_null_geometry`,
	"is false, and no":             `bad/false`,
	`its type is "Featre"`:         `nofeaturetype`,
	`"id" is {}`:                   `badfeatureid|multiple_problems|id_type`,
	`"properties" is`:              `expected_object|properties_is_int`,
	`"geometry" is`:                `geometry_is_string`,
	`no member "geometry"`:         `wrong_geometry_key`,
	`no "coordinates"`:             `bad/point|coordinates_missing`,
	"not nested deeply enough":     `featurelist|polygonloop|badcoordtype|nondimension|as-a-multipolygon|coordinates_1d|depth_shallow_\w+|mislabeled_point`,
	"nested too deeply":            `multidimension|geometry_data_type|depth_deep_\w+`,
	"which is no number":           `badcoord|point-string`,
	"fewer than two numbers":       `toofew|empty_position`,
	"only one position":            `short-line|short-multilinestring`,
	"fewer than three corners":     `three_unique_nodes`,
	"nothing is left of it":        `zero_length_linestring`,
	// issue82 is sound in its structure, and reaches latitude -141.
	"out of range":        `issue82|input/(issues-187|over-180)|lat_lon_boundaries`,
	"cannot be cut there": `input/(both-poles|extra-crossing|(force-)?north-pole|south-pole|issues-1(24|64|71)|overlap)`,
}

// causeOf returns "" for a file that must load.
func causeOf(name string) string {
	for cause, ending := range causes {
		if matches, _ := regexp.MatchString(`(`+ending+`)\.\w+$`, name); matches {
			return cause
		}
	}
	return ""
}

// conformanceFiles returns the data files in conformance.tar.gz, by their paths.
func conformanceFiles(t *testing.T) map[string][]byte {
	packed, err := os.Open(testenv.Corpus(t, "conformance.tar.gz"))
	require.NoError(t, err)
	defer packed.Close()
	unpacked, err := gzip.NewReader(packed)
	require.NoError(t, err)
	contents := map[string][]byte{}
	for archive := tar.NewReader(unpacked); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			require.Greater(t, len(contents), 200)
			return contents
		}
		require.NoError(t, err)
		if files.IsDataName(header.Name) {
			content, err := io.ReadAll(archive)
			require.NoError(t, err)
			if !bytes.HasPrefix(content, []byte("../")) { // what is left of a symbolic link
				contents[header.Name] = content
			}
		}
	}
}

// Each file is read by itself. Their shapes then go through one pipeline together, since a refresh for each takes minutes.
func TestConformanceFiles(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	contents, said, read := conformanceFiles(t), map[string][]string{}, map[string]int64{}
	together := "id,file,geometry\n"
	for name, content := range contents {
		f.drop("one"+path.Ext(name), string(content))
		settings := &config.Pipeline{Source: config.Source{Files: f.path("one" + path.Ext(name)), Capture: config.CaptureFiles, Settle: new(time.Duration)}}
		ask := inbox.Ask{Known: func(string) record.Type { return "" }}
		err := files.New(source.Env{Pipeline: settings, State: f.Pool}).Deliver(t.Context(), ask, func(d inbox.Delivery) error {
			return d.Records(func(r record.Record) error {
				if r.Problem != "" {
					said[name] = append(said[name], r.Problem)
				} else {
					read[name]++
					together += fmt.Sprintf("%s %d,%[1]s,\"%[3]s\"\n", name, read[name], r.Geometry)
				}
				return nil
			})
		})
		if err != nil {
			require.True(t, fault.IsPermanent(err), err)
			said[name] = append(said[name], err.Error())
		}
	}

	f.drop("together.csv", together)
	f.configure("key: [id]")
	f.StartWorker()
	f.Refresh("p")
	for _, letter := range f.Texts("SELECT payload ->> 'file' || ' ' || reason FROM georefresh.dead_letter") {
		name, reason, _ := strings.Cut(letter, " ")
		said[name] = append(said[name], reason)
	}
	loaded := map[string]int{}
	for _, name := range f.Texts("SELECT file FROM live.t_active WHERE ST_IsValid(geom) IS NOT FALSE") {
		loaded[name]++
	}
	for name, content := range contents {
		judge(t, name, content, said[name], loaded[name])
	}
}

func judge(t *testing.T, name string, content []byte, said []string, loaded int) {
	if cause := causeOf(name); cause != "" {
		assert.Contains(t, strings.Join(said, "\n"), cause, name)
		return
	}
	features := 1
	var collection struct{ Features []any }
	if path.Ext(name) == ".csv" {
		features = strings.Count(string(content), "\n") - 1
	} else if json.Unmarshal(content, &collection) == nil && collection.Features != nil {
		features = len(collection.Features)
	}
	if assert.Empty(t, said, name) {
		assert.Equal(t, features, loaded, name)
	}
}
