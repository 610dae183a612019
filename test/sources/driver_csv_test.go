package sources

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"
)

// The file is as Excel saves it in much of Europe, and has a title.
func init() {
	drivers["csv"] = func(f *fixture) driver {
		return driver{source: "files: layer.csv, settle: 0s, poll: 50ms", transform: "exclude: [lon, lat]", publish: func() {
			columns, header := f.columns(), []string{"lon", "lat"}
			for _, c := range columns {
				header = append(header, c.name)
			}
			rows := [][]string{{"\ufeffCities"}, header}
			for _, row := range f.features() {
				cells := []string{decimalComma(strconv.FormatFloat(row.Lon, 'f', -1, 64)), decimalComma(strconv.FormatFloat(row.Lat, 'f', -1, 64))}
				for _, c := range columns {
					switch value := row.Values[c.name].(type) {
					case nil:
						cells = append(cells, "")
					case string:
						cells = append(cells, value)
					default:
						cells = append(cells, decimalComma(fmt.Sprint(value)))
					}
				}
				rows = append(rows, cells)
			}
			var file bytes.Buffer
			w := csv.NewWriter(&file)
			w.Comma, w.UseCRLF = ';', true
			require.NoError(f.T, w.WriteAll(rows))
			path := filepath.Join(f.Dir, "layer.csv")
			require.NoError(f.T, os.WriteFile(path+".part", file.Bytes(), 0o600))
			require.NoError(f.T, os.Rename(path+".part", path))
		}}
	}
}

func decimalComma(number string) string { return strings.Replace(number, ".", ",", 1) }
