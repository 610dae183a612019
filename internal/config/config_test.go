package config_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
)

const (
	head    = "database: postgres://db/gis\npipelines:\n  p:\n"
	minimal = head + "    source: {table: t}\n    target: {table: live.t}\n"
)

func parse(t *testing.T, text string) *config.Pipeline {
	t.Helper()
	c, err := config.Parse("/etc/maps/georefresh.yml", []byte(text))
	require.NoError(t, err)
	return c.Pipelines["p"]
}

func TestDefaults(t *testing.T) {
	p := parse(t, minimal+"    tiles: {purge: [{type: list, dir: expired}]}")
	assert.Equal(t, config.Source{Table: config.Table{Name: "t"}, Database: "postgres://db/gis", Capture: "trigger"}, p.Source)
	assert.Equal(t, config.Target{
		Table: config.Table{Schema: "live", Name: "t"}, SRID: 4326, Deletes: "soft", ActiveColumn: "is_active", BatchColumn: "batch_id",
	}, p.Target)
	assert.Equal(t, config.Batch{Rows: 10_000, Bytes: 64e6}, p.Batch)
	assert.Equal(t, []int{0, 14, 64}, []int{p.Tiles.MinZoom, p.Tiles.MaxZoom, p.Tiles.Buffer})
	assert.Equal(t, filepath.FromSlash("/etc/maps/expired"), p.Tiles.Purge[0].Dir)
	assert.Nil(t, p.Tiles.Properties)
}

func TestAnExplicitZeroIsNotTheDefault(t *testing.T) {
	p := parse(t, head+`
    source: {table: t, capture: watermark, updated_at: at, lookback: 0}
    target: {table: u}
    tiles: {maxzoom: "0", buffer: 0, properties: []}`)
	assert.Equal(t, config.Tiles{Properties: []string{}, Dirty: "exact"}, p.Tiles)
	assert.Equal(t, new(time.Duration(0)), p.Source.Lookback)
}

// Stored definitions are compared by this hash, so a change to it would backfill every pipeline.
func TestTheDefinitionsHashIsStable(t *testing.T) {
	const hash = "4e538d0d131040ba"
	assert.Equal(t, hash, parse(t, minimal).Definition().Hash())
	assert.Equal(t, hash, parse(t, head+"    source: {table: T, updated_at: unused, lookback: 1m, database: 'postgres://u:secret@other/db'}\n    target: {table: live.t}\n    batch: {rows: 5}").Definition().Hash())
	assert.NotEqual(t, hash, parse(t, minimal+"    transform: {snap: 1}").Definition().Hash())
}

func TestTableNames(t *testing.T) {
	for text, want := range map[string]config.Table{
		`Public.Roads`:       {Schema: "public", Name: "roads"},
		`public."Roads 2"`:   {Schema: "public", Name: "Roads 2"},
		`"a.b"."say ""hi"""`: {Schema: "a.b", Name: `say "hi"`},
		`Straße`:             {Name: "straße"},
	} {
		var got, again config.Table
		require.NoError(t, got.UnmarshalText([]byte(text)))
		assert.Equal(t, want, got)
		require.NoError(t, again.UnmarshalText([]byte(got.String())))
		assert.Equal(t, want, again)
	}
	for _, text := range []string{"", "a.b.c", "roads 2", `"open`, "t; DROP TABLE t", `""`} {
		assert.Error(t, new(config.Table).UnmarshalText([]byte(text)), text)
	}
}

func TestSchedules(t *testing.T) {
	for text, want := range map[string]config.Schedule{
		"90s":                               {Every: 90 * time.Second},
		"'*/5 * * * *'":                     {Cron: "*/5 * * * *"},
		"CRON_TZ=Europe/London 0 2 * * MON": {Cron: "0 2 * * MON", TimeZone: "Europe/London"},
	} {
		assert.Equal(t, want, parse(t, minimal+"    schedule: "+text).Schedule)
	}
}

func TestAVariableStaysText(t *testing.T) {
	t.Setenv("WHERE", "a: 'b' # ${OTHER}\nx: y")
	t.Setenv("ROWS", "50")
	p := parse(t, head+`
    source:
      table: t
      where: ${WHERE} AND $${KEPT} = $1
    target: {table: u}
    batch: {rows: "${ROWS}"}`)
	assert.Equal(t, "a: 'b' # ${OTHER}\nx: y AND ${KEPT} = $1", p.Source.Where)
	assert.Equal(t, 50, p.Batch.Rows)
}

func TestAnchorsShareSettings(t *testing.T) {
	c, err := config.Parse("x.yml", []byte(`
database: postgres://db/gis
pipelines:
  a: &shared {source: {table: t}, target: {table: a}, reindex: never}
  b: {<<: *shared, target: {table: b}}`))
	require.NoError(t, err)
	assert.Equal(t, "never", c.Pipelines["b"].Reindex)
	assert.Equal(t, "b", c.Pipelines["b"].Target.Table.Name)
}

func TestMistakesAreNamedWithTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   "the file is empty",
		"```yaml\n" + minimal:                "line 1 is a Markdown fence",
		head + "\tsource: {}":                "line 4 is indented with a tab",
		"database:\u00a0x\npipelines:\n  p:": "line 1 has a non-breaking space",
		"- a":                                "the file: must be a mapping",
		"database: [":                        "line 1",
		"database: postgres://db/gis":        "pipelines: needs at least one pipeline",
		minimal + "---\na: b":                "line 6: a second YAML document",
		minimal + "    shedule: 1m":          "line 6: pipelines.p.shedule: unknown key; the keys here are source, transform",
		minimal + "    tiles: {max_zoom: 3}": "line 6: pipelines.p.tiles.max_zoom: unknown key",
		minimal + "    source: {table: u}":   "line 6: pipelines.p.source: is given twice",
		minimal + "    schedule:":            "line 6: pipelines.p.schedule: has no value",
		head + "    source: {table: t}\n    target: {table: u, history: true}": "names a table, such as u_history",
		minimal + "    rollups: [{table: r, group_by: {d: left(a, 1)}}]":       "put that in quotes",
		minimal + "    rollups: [{table: r, grid: {size: 1000, srid: 4326}}]":  "is in degrees",
		minimal + "    schedule: often":                                        "neither a duration",
		minimal + "    schedule: 10ms":                                         "at least 1s",
		minimal + "    schedule: CRON_TZ=Mars":                                 "not a time zone",
		minimal + "    reindex: yes":                                           `must be one of auto, always, never, not "yes"`,
		minimal + "    retention: 7":                                           `"7" is not a duration`,
		minimal + "    batch: {rows: many}":                                    `"many" is not a number`,
		minimal + "    batch: {rows: 1.5}":                                     `"1.5" is not a whole number`,
		minimal + "    batch: {rows: 0}":                                       "must be from 1 to 1000000, not 0",
		minimal + "    batch: {bytes: lots}":                                   "is not a size",
		minimal + "    hold: {share: .nan}":                                    "must be from 0 to 1",
		minimal + "    tiles: {dirty: boxes}":                                  "tiles.dirty: must be one of exact, shapes",
		minimal + "    tiles: {minzoom: 15}":                                   "maxzoom: must be from 15 to 24, not 14",
		minimal + "    transform: {columns: name}":                             "must be a list",
		minimal + "    transform: {extent: [1]}":                               "west, south, east and north",
		minimal + "    reindex: ${NOT_SET_HERE}":                               "line 6: pipelines.p.reindex: the environment variable NOT_SET_HERE is not set",
		minimal + "    batch: {rows: ${N}}":                                    `a variable needs quotes`,

		minimal + "    tiles: {purge: [{type: squid}]}":                             "tiles.purge[0].type: must be one of list, webhook",
		minimal + "    tiles: {purge: [{type: webhook, url: 'cache:80'}]}":          "must be an http or https URL",
		minimal + "    tiles: {purge: [{type: list, dir: a, url: b}]}":              "url: is not a setting of a list",
		minimal + "  q: {source: {table: t}, target: {table: live.t}}":              "the pipeline p writes live.t too",
		minimal + "  ../q: {source: {table: t}, target: {table: u}}":                "a name has up to 63 letters",
		head + "    source: {table: t}":                                             "line 3: pipelines.p.target.table: is required",
		head + "    source: {table: t, capture: watermark}\n    target: {table: u}": "updated_at: is required",
	} {
		_, err := config.Parse("x.yml", []byte(text))
		assert.ErrorContains(t, err, want, text)
	}
}

func TestABadURLDoesNotShowItsPassword(t *testing.T) {
	_, err := config.Parse("x.yml", []byte("database: postgres://u:hunter2%@db:port/x"))
	require.ErrorContains(t, err, "not a usable PostgreSQL URL")
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestAFileFollowsGoodEditsOnly(t *testing.T) {
	path, modified := filepath.Join(t.TempDir(), "georefresh.yml"), time.Now()
	write := func(text string) {
		modified = modified.Add(time.Second)
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		require.NoError(t, os.Chtimes(path, modified, modified))
	}
	write(minimal)
	c, err := config.Load(path)
	require.NoError(t, err)
	file := config.Follow(c, slog.New(slog.DiscardHandler))

	for _, edit := range []string{"    reindex: never", "    reindex: nonsense", "task_queue: other"} {
		write(minimal + edit)
		assert.Equal(t, "never", file.Current().Pipelines["p"].Reindex, edit)
	}
}
