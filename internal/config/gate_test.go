package config

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func withGatesAndChannels(gates, channels string) (*Config, error) {
	return Parse("f.yml", []byte("database: postgres://127.0.0.1/unused\nnotify: ["+channels+"]\n"+
		"pipelines: {p: {source: {table: t}, target: {table: live.t}, gates: ["+gates+"]}}"))
}

func TestGatesGetTheirDefaults(t *testing.T) {
	c, err := withGatesAndChannels("{type: sum, column: a, share: 2, action: warn}, {type: sum, column: a, share: 5}, {type: sql, query: TABLE t}", "")
	require.NoError(t, err)
	require.Equal(t, []Gate{
		{Type: GateSum, Name: "sum:a", Action: GateWarn, Column: "a", Share: 2, MinRows: 1},
		{Type: GateSum, Name: "sum:a-2", Action: GateHold, Column: "a", Share: 5, MinRows: 1},
		{Type: GateSQL, Name: "sql", Action: GateHold, Query: "TABLE t", Timeout: 30 * time.Second, MinRows: 1},
	}, c.Pipelines["p"].Gates)
}

func TestMistakesInGatesAndChannels(t *testing.T) {
	for gates, says := range map[string]string{
		"{type: count}":                                        "gates[0].type: must be one of",
		"{type: deletes}":                                      "share: is required",
		"{type: deletes, share: 10}":                           "share: must be from 0 to 1",
		"{type: sum, column: a, share: .nan}":                  "share: must be from 0",
		"{type: overlaps, column: a}":                          "is not a setting of a gate of type overlaps",
		"{type: overlaps, action: stop}":                       "must be one of hold, warn",
		"{type: extent, bbox: [0, 5, 1, 4]}":                   "with south below north",
		"{type: overlaps, name: a}, {type: overlaps, name: a}": `another gate is named "a"`,
	} {
		_, err := withGatesAndChannels(gates, "")
		require.ErrorContains(t, err, says)
	}
	const url = `url: "http://127.0.0.1:1/hush"`
	for channels, says := range map[string]string{
		"{type: slack}": "url: must be an http or https URL",
		"{type: pagerduty, routing_key: hush, " + url + "}":          "must come from the environment",
		"{type: slack, events: [late], " + url + "}":                 "must be one of failed, held, drifting",
		"{type: slack, pipelines: [q], " + url + "}":                 `there is no pipeline "q"`,
		"{type: slack, " + url + "}, {type: slack, " + url + "}":     "give each a name of its own",
		`{type: webhook, headers: {"X-Team: hush": a}, ` + url + "}": "HTTP does not allow",
	} {
		_, err := withGatesAndChannels("", channels)
		require.ErrorContains(t, err, says)
		require.NotContains(t, err.Error(), "hush")
	}
}
