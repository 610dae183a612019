package files_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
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
)

// taker plays the inbox.
type taker struct {
	*testing.T
	inbox.Origin
	dir string
	at  inbox.Position
	// midway is called for each record.
	midway func()
}

func newTaker(t *testing.T, keys string) *taker {
	k := &taker{T: t, dir: filepath.Join(t.TempDir(), "odd [folder]"), midway: func() {}}
	require.NoError(t, os.Mkdir(k.dir, 0o700))
	k.configure(keys)
	return k
}

func parse(dir, keys string) (*config.Config, error) {
	return config.Parse(filepath.Join(dir, "georefresh.yml"),
		fmt.Appendf(nil, "database: postgres://db/gis\npipelines: {p: {source: {%s}, target: {table: t}}}", keys))
}

func (k *taker) configure(keys string) {
	c, err := parse(k.dir, keys)
	require.NoError(k, err)
	k.Origin = files.New(source.Env{Pipeline: c.Pipelines["p"], Log: slog.New(slog.DiscardHandler), Clients: new(source.Clients)})
}

var longAgo = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

// put writes a file that is dated so many hours after longAgo.
func (k *taker) put(name, content string, hours int) {
	path := filepath.Join(k.dir, name)
	require.NoError(k, os.WriteFile(path+".new", []byte(content), 0o600))
	require.NoError(k, os.Chtimes(path+".new", time.Time{}, longAgo.Add(time.Duration(hours)*time.Hour)))
	require.NoError(k, os.Rename(path+".new", path))
}

// tryTake returns the values of each record, a - before a delete, and any problem after a !.
func (k *taker) tryTake(ctx context.Context) (string, error) {
	var taken []string
	err := k.Deliver(ctx, inbox.Ask{At: k.at, Known: func(string) record.Type { return "" }}, func(d inbox.Delivery) error {
		err := d.Records(func(r record.Record) error {
			text := map[bool]string{true: "-"}[r.Delete] + r.ID.Text
			for _, f := range r.Fields {
				text += f.Text
			}
			taken = append(taken, strings.TrimSuffix(text+"!"+r.Problem, "!"))
			k.midway()
			return nil
		})
		if err == nil {
			k.at = d.Next
		}
		return err
	})
	return strings.Join(taken, " "), err
}

func (k *taker) take() string {
	k.Helper()
	taken, err := k.tryTake(k.Context())
	require.NoError(k, err)
	return taken
}

func (k *taker) refusal() string {
	k.Helper()
	_, err := k.tryTake(k.Context())
	require.True(k, fault.IsPermanent(err), "the error is %v", err)
	return err.Error()
}

func (k *taker) lag() int64 {
	lag, err := k.Lag(k.Context(), k.at)
	require.NoError(k, err)
	return lag.Changes
}

// layer returns GeoJSON Lines with a feature for each letter.
func layer(ids string) (text string) {
	for _, id := range ids {
		text += fmt.Sprintf(`{"type":"Feature","id":"%c","geometry":null}`+"\n", id)
	}
	return text
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

func zipped(namesAndTexts ...string) string {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for i := 0; i < len(namesAndTexts); i += 2 {
		member, _ := w.Create(namesAndTexts[i])
		_, _ = member.Write([]byte(namesAndTexts[i+1]))
	}
	_ = w.Close()
	return packed.String()
}

func TestTheLatestSnapshotIsTakenUnlessItWasTheLast(t *testing.T) {
	k := newTaker(t, "files: '*', poll: 10ms")
	assert.Contains(t, k.refusal(), "no file matches")

	k.put("z", layer("z"), 0)
	k.put("a", layer("a"), 1)
	k.put("b", layer("b"), 1)
	for _, scratch := range []string{".c", "~$c.csv", "c.json.part", "c.gpkg-wal", "_SUCCESS"} {
		k.put(scratch, layer("c"), 9)
	}
	assert.Equal(t, "b", k.take())
	assert.Zero(t, k.lag())
	assert.Empty(t, k.take())

	k.put("b", layer("d"), 1) // with the same size and time
	require.NoError(t, k.Await(t.Context(), k.at))
	assert.Equal(t, "d", k.take())
	k.put("copy", layer("d"), 2)
	assert.Empty(t, k.take())
	assert.Zero(t, k.lag())
	k.put("back", layer("b"), 3)
	assert.Equal(t, "b", k.take())

	k.configure("files: ., settle: 0s")
	assert.Empty(t, k.take())
	k.configure("files: ., srid: 27700")
	assert.Equal(t, "b", k.take())
	k.configure("files: '*.csv'")
	assert.Empty(t, k.take(), "a supplier may clear its files away")
	k.configure("files: 'unmounted/*'")
	assert.Contains(t, k.refusal(), "no such file or directory")
}

func TestAFileThatIsBeingWrittenIsLeft(t *testing.T) {
	k := newTaker(t, "files: a, settle: 20ms")
	path := filepath.Join(k.dir, "a")
	require.NoError(t, os.WriteFile(path, []byte(layer("ab")), 0o600))
	assert.Equal(t, "a b", k.take(), "it is fresh, but whole")

	k.put("a", layer("ac"), 0)
	k.midway = func() { require.NoError(t, os.WriteFile(path, []byte(layer("acd")), 0o600)) }
	_, err := k.tryTake(t.Context())
	assert.ErrorContains(t, err, "changed while it was read")
	assert.False(t, fault.IsPermanent(err))
	k.midway = func() {}

	if runtime.GOOS == "linux" {
		writer, err := os.OpenFile(path, os.O_WRONLY, 0)
		require.NoError(t, err)
		assert.Empty(t, k.take())
		assert.EqualValues(t, 1, k.lag())
		require.NoError(t, writer.Close())
	}
	assert.Equal(t, "a c d", k.take())
}

func TestFormatAndPackingAreToldByContent(t *testing.T) {
	const table = "id,lon,lat\na,1,2\n"
	for name, file := range map[string]struct{ content, keys, want string }{
		"wrong.csv":   {layer("a"), "", "a"},
		"plain.gz":    {table, "", "a12"},
		"packed.json": {gzipped(layer("a")) + gzipped(layer("b")), "", "a b"},
		"twice":       {gzipped(gzipped(table)), "", "a12"},
		"told.json":   {table, "format: csv", "a12"},
		"one.zip":     {zipped("README.txt", "hello", "__MACOSX/._a.csv", "", "a.csv", table), "", "a12"},
		"two.zip":     {zipped("a.csv", table, "b.geojson", layer("b")), "layer: b.geojson", "b"},
	} {
		k := newTaker(t, "files: '*', "+file.keys)
		k.put(name, file.content, 0)
		assert.Equal(t, file.want, k.take(), name)
	}
}

func TestFilesThatAreRefused(t *testing.T) {
	packed := gzipped(layer("abc"))
	for cause, content := range map[string]string{
		"is empty":                      "",
		"is an HTML page":               "\uFEFF\n<!DOCTYPE html><html>Sign in",
		"no feature can be read":        `{"type":"FeatureCollection","features":[null]}`,
		"is XML":                        `<?xml version="1.0"?><ows:ExceptionReport>`,
		"zip it together with its .dbf": "\x00\x00\x27\x0A\x00",
		"is an Excel workbook":          zipped("[Content_Types].xml", "<Types/>"),
		"cut off within its compressed": packed[:len(packed)-4],
		"invalid checksum":              packed[:len(packed)-8] + "12345678",
		"500 times its size":            strings.Repeat(gzipped(strings.Repeat(" ", 1<<20)), 2000),
	} {
		k := newTaker(t, "files: a.geojson")
		k.put("a.geojson", content, 0)
		assert.Contains(t, k.refusal(), cause)
	}
}

func TestDeletesAreMarkedInAColumn(t *testing.T) {
	for _, file := range []struct{ keys, content, want string }{
		{"", "id,OP,wkt\na,insert,POINT(1 2)\nb, Delete,\nc,,POINT(1 2)\n", "a -b c"},
		{"", "id,op,_deleted,wkt\na,X,1,\nb,Y,0,\n", "-aX bY"},
		{"", `{"type":"Feature","id":"a","properties":{"_op":"d"}}`, "-a"},
		{"operation: removed", `{"type":"Feature","id":"a","properties":{"op":"X","removed":true},"geometry":null}`, "-aX"},
		{"", "id,op,wkt\na,true,\n", `a!its "op" is "true", which is neither delete nor insert, update or upsert; if that column is data, name another as source.operation`},
		{"", "", ""},
	} {
		k := newTaker(t, "files: a, contents: changes, "+file.keys)
		k.put("a", file.content, 0)
		assert.Equal(t, file.want, k.take())
	}
}

func TestMistakesInTheSettings(t *testing.T) {
	t.Setenv("TOKEN", "hunter2\nhunter2")
	for keys, problem := range map[string]string{
		"files: 's3://bucket/a.csv'":                     "must be a path, a glob, or an http or https URL",
		"files: 'https://me:hunter2@'":                   "must be an http or https URL",
		"files: 'drop/**/*.csv'":                         "cannot have **",
		"files: 'drop/[a.csv'":                           "not a valid glob",
		"files: a, format: kml":                          "must be one of",
		"files: a, operation: op":                        "goes only with `contents: changes`",
		"files: a, http: {user: me}":                     "goes only with a URL",
		"files: 'http://h/a', http: {token: hunter2}":    "must come from the environment",
		"files: 'http://h/a', http: {token: '${TOKEN}'}": "has a line break",
	} {
		_, err := parse(".", keys)
		require.ErrorContains(t, err, problem, keys)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
