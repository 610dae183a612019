package scaffold

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/georefresh/georefresh/internal/config"
)

func TestAnyNameReadsBack(t *testing.T) {
	piece := rapid.OneOf(
		rapid.SampledFrom([]string{"$", "${", "${A}", "}", `"`, "'", `\`, " #", ": ", ",", "]", "null", "~", "<<", "1", "\n", "\u0085", "\u2028"}),
		rapid.StringOfN(rapid.Rune().Filter(func(r rune) bool { return r != 0 }), 1, 2, -1))
	name := rapid.Custom(func(t *rapid.T) (text string) {
		for _, p := range rapid.SliceOfN(piece, 1, 5).Draw(t, "pieces") {
			text += p
		}
		return text
	})
	rapid.Check(t, func(t *rapid.T) {
		table := config.Table{Schema: name.Draw(t, "schema"), Name: name.Draw(t, "table")}
		f := &file{
			Database: address{url: "postgres://db/gis"}, Name: pipelineName(table.Name), Target: config.Target{Table: table},
			Source: config.Source{
				Table: table, Key: []string{name.Draw(t, "key")}, Geometry: name.Draw(t, "geometry"),
				Capture: config.CaptureWatermark, UpdatedAt: name.Draw(t, "watermark"),
			},
		}
		_, err := f.readBack("georefresh.yml")
		require.NoError(t, err)
	})
}
