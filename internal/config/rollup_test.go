package config

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func withRollups(rollups string) (*Config, error) {
	return Parse("f.yml", []byte("database: postgres://127.0.0.1/unused\n"+
		"pipelines: {p: {source: {table: t}, target: {table: live.t}, rollups: ["+rollups+"]}}"))
}

func TestRollupColumnsKeepTheirOrder(t *testing.T) {
	c, err := withRollups(`{table: a, measures: &both {z: count(*), b: sum(x)}},
		{table: b, regions: {table: r, columns: [name]}, grid: {size: 5}, time: {column: at, bucket: 7d},
		group_by: {y: y, x: 1}, measures: {m: min(x), <<: *both, b: max(x)}}`)
	require.NoError(t, err)
	r := c.Pipelines["p"].Rollups[1]
	require.Equal(t, []string{"region", "cell_i", "cell_j", "bucket", "y", "x", "name", "m", "z", "b", "geom"}, r.ColumnNames())
	require.Equal(t, "max(x)", r.Measures[2].SQL)
	require.Equal(t, &Grid{Shape: GridSquare, Size: 5, SRID: 3857}, r.Grid)
}

func TestMeasuresAreTakenApart(t *testing.T) {
	for sql, want := range map[string]Measure{
		" COUNT ( * ) -- all":                        {Count, "*", ""},
		`max(f(')', "(") || E'\')')`:                 {Max, `f(')', "(") || E'\')'`, ""},
		"sum(distinctness) FILTER (where (a) /*)*/)": {Sum, "distinctness", "(a) /*)*/"},
	} {
		got, err := ParseMeasure(sql)
		require.NoError(t, err, sql)
		require.Equal(t, want, got)
	}
}

func TestMistakesInRollups(t *testing.T) {
	const n = "table: r, measures: {n: count(*)}"
	for rollups, says := range map[string]string{
		"{table: r}": "measures: needs 1 to 100 entries",
		"{table: r, measures: {n: sum(a) / sum(b)}}":            "must be one call",
		"{table: r, measures: {n: sum(a}}":                      "must be one call",
		"{table: r, measures: {n: stddev(a)}}":                  "stddev cannot be kept",
		"{table: r, measures: {n: count(DISTINCT a)}}":          "DISTINCT cannot be kept",
		"{table: live.t, measures: {n: count(*)}}":              "writes live.t already",
		"{" + n + "}, {" + n + "}":                              "rollups[1].table: the pipeline p writes r already",
		"{" + n + ", group_by: {n: a}}":                         `names the column "n" twice`,
		"{" + n + ", group_by: [a]}":                            "must be a mapping",
		"{" + n + ", grid: {shape: round, size: 1}}":            "must be one of square, hexagon",
		"{" + n + ", grid: {}}":                                 "grid.size: must be from",
		"{" + n + ", time: {bucket: day}}":                      "unless target.time_column is set",
		"{" + n + ", time: {column: a, bucket: 1ms}}":           "must be whole seconds",
		"{" + n + ", time: {column: a, bucket: day, zone: Oz}}": "is not a time zone",
	} {
		_, err := withRollups(rollups)
		require.ErrorContains(t, err, says)
	}
}
