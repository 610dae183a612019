package event_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/format/event"
	"github.com/georefresh/georefresh/internal/format/spatial"
	"github.com/georefresh/georefresh/internal/record"
)

// POINT(1 2) in the forms that a message may have.
const (
	wkb  = `"AQEAAAAAAAAAAADwPwAAAAAAAABA"`
	geom = `{"wkb":` + wkb + `,"srid":4326}`
	ewkb = "0101000020e6100000000000000000f03f0000000000000040"
)

// show writes records as the tests expect them, with @ for POINT(1 2) in EPSG:4326.
func show(records []record.Record) string {
	var lines []string
	for _, r := range records {
		var words []string
		add := func(wanted bool, word string) {
			if wanted {
				words = append(words, word)
			}
		}
		add(r.Delete, "delete")
		add(r.ID.Name != "", "#"+r.ID.Text)
		for _, f := range r.Fields {
			add(f.Keep, f.Name+"=keep")
			add(f.Null, f.Name+"=null")
			add(!f.Keep && !f.Null, f.Name+"="+f.Text)
		}
		add(r.Geometry != "", strings.Replace(strings.ToLower(r.Geometry), ewkb, "@", 1))
		add(r.KeepGeometry, "keep")
		add(r.Version.Name != "", "v"+r.Version.Text)
		add(r.Whole, "whole")
		add(r.Problem != "", "!")
		lines = append(lines, strings.Join(words, " "))
	}
	return strings.Join(lines, "; ")
}

func decode(t *testing.T, s config.Source, key, value string) event.Event {
	t.Helper()
	text := []byte(value)
	if value == tombstone {
		text = nil
	}
	e, err := event.NewDecoder(s, nil).Decode([]byte(key), text)
	require.NoError(t, err)
	return e
}

const tombstone = "(tombstone)"

func envelope(op, before, after string) string {
	return fmt.Sprintf(`{"before":%s,"after":%s,"source":{"connector":"postgresql","table":"wells","lsn":900},"op":%q,"ts_ms":17}`, before, after, op)
}

var (
	byRevision = config.Source{Version: "rev"}
	byCode     = config.Source{Key: []string{"code"}}
	byContent  = config.Source{KeyBy: config.KeyByContent}
	nested     = config.Source{Kafka: config.Kafka{Fields: map[string]string{"id": "bus.no", "lon": "at.0", "lat": "at.1", "late": "trip.delay"}}}
)

var messages = []struct {
	name             string
	settings         config.Source
	key, value, want string
}{
	{name: "a snapshot read", value: envelope("r", "null", `{"id":1,"name":null,"geom":`+geom+`}`), want: "id=1 name=null @ whole"},
	{name: "a wrapper without a schema", value: `{"schema":null,"payload":` + envelope("c", "null", `{"id":1,"geom":null}`) + `}`, want: "id=1 whole"},
	{name: "a delete", value: envelope("d", `{"id":1,"name":"","geom":null}`, "null"), want: "delete id=1"},
	{name: "a delete without an old row", key: `{"id":1}`, value: envelope("d", "null", "null"), want: "delete id=1"},
	{name: "a delete without any key", value: envelope("d", "null", "null"), want: "delete !"},
	{name: "an update without a row", value: envelope("u", "null", "null"), want: "!"},
	{name: "an unknown op", value: envelope("x", "null", "{}"), want: "!"},
	{name: "a logical message", value: `{"op":"m","ts_ms":1,"source":{},"message":{"prefix":"a","content":"Yg=="}}`},
	{name: "a heartbeat", key: `{"serverName":"db"}`, value: `{"ts_ms":17}`},
	{name: "a transaction's start", value: `{"status":"BEGIN","id":"5:9","event_count":null,"data_collections":null}`},
	{name: "a changed key", settings: byCode, want: "delete code=a; code=b @ whole",
		value: envelope("u", `{"code":"a","geom":`+geom+`}`, `{"code":"b","geom":`+geom+`}`)},
	{name: "a made-up old key", settings: byCode, want: "code=b @ whole",
		value: envelope("u", `{"code":"","geom":null}`, `{"code":"b","geom":`+geom+`}`)},
	{name: "an update by content", settings: byContent, want: "delete n=a @; n=b @ whole",
		value: envelope("u", `{"n":"a","geom":`+geom+`}`, `{"n":"b","geom":`+geom+`}`)},
	{name: "an update by content without an old row", settings: byContent, value: envelope("u", "null", `{"n":"b","geom":null}`), want: "!"},
	{name: "a geometry beside coordinates", value: envelope("c", "null", `{"id":1,"lon":5,"lat":6,"geom":`+geom+`}`), want: "id=1 lon=5 lat=6 @ whole"},
	{name: "a second geometry", value: envelope("c", "null", `{"id":1,"gate":`+geom+`,"geom":null}`), want: "id=1 gate=" + ewkb + " whole"},

	{name: "unwrapped", value: `{"id":1,"geom":` + geom + `,"__deleted":"false","__table":"wells"}`, want: "id=1 @ whole"},
	{name: "an unwrapped delete", settings: config.Source{Version: "__lsn"}, value: `{"id":1,"geom":null,"__deleted":"true","__lsn":8}`, want: "delete id=1 v8"},
	{name: "unwrapped without a mark", settings: config.Source{Format: "debezium", Columns: map[string]string{"dug": "date"}},
		value: `{"id":1,"dug":1,"geom":null}`, want: "id=1 dug=1970-01-02 whole"},

	{name: "a version in the envelope", settings: config.Source{Version: "source.lsn"}, value: envelope("d", `{"id":1}`, "null"), want: "delete id=1 v900"},
	{name: "a column before the envelope", settings: config.Source{Version: "ts_ms"},
		value: envelope("c", "null", `{"id":1,"ts_ms":3,"geom":null}`), want: "id=1 ts_ms=3 whole"},
	{name: "a delete's real version", settings: byRevision, value: envelope("d", `{"id":1,"rev":4,"geom":`+geom+`}`, "null"), want: "delete id=1 rev=4"},
	{name: "a delete's default version", settings: byRevision, value: envelope("d", `{"id":1,"rev":1,"geom":null}`, "null"), want: "delete id=1"},
	{name: "a delete's zeros", settings: byRevision, value: envelope("d", `{"id":1,"rev":1,"lon":0.0,"lat":0.0}`, "null"), want: "delete id=1"},
	{name: "a delete's zero time", settings: byRevision, value: envelope("d", `{"id":1,"rev":"1970-01-01T00:00:00.000000Z"}`, "null"), want: "delete id=1"},

	{name: "a tombstone by an object", key: `{"id":7}`, value: tombstone, want: "delete id=7"},
	{name: "a tombstone by a struct", value: tombstone, want: "delete id=1970-01-08",
		key: `{"schema":{"type":"struct","fields":[{"field":"id","type":"int32","name":"io.debezium.time.Date"}]},"payload":{"id":7}}`},
	{name: "a tombstone by a wrapped number", key: `{"schema":{"type":"int32"},"payload":7}`, value: tombstone, want: "delete id=7"},
	{name: "a tombstone by a JSON string", key: `"a\"b"`, value: tombstone, want: `delete id=a"b`},
	{name: "a tombstone by bare text", settings: byCode, key: `007`, value: tombstone, want: "delete code=007"},
	{name: "a tombstone by StringConverter's key", key: `Struct{id=7}`, value: tombstone, want: "delete id=7"},
	{name: "a tombstone by a mapped key", settings: nested, key: `{"bus":{"no":7}}`, value: tombstone, want: "delete id=7"},
	{name: "a wrapped tombstone", key: `7`, value: `{"schema":null,"payload":null}`, want: "delete id=7"},
	{name: "a tombstone without a key", value: tombstone, want: "delete !"},
	{name: "a tombstone by a binary key", key: "\x00\x00\x00\x07", value: tombstone, want: "delete !"},
	{name: "a tombstone by half a key", settings: config.Source{Key: []string{"a", "b"}}, key: `7`, value: tombstone, want: "delete !"},

	{name: "flat", settings: config.Source{Version: "ts_ms"}, value: `{"op":"UPDATE","ts_ms":5,"data":{"id":1,"geom":"` + ewkb + `"}}`, want: "id=1 @ v5"},
	{name: "a flat delete", settings: byRevision, value: `{"op":"d","ts_ms":5,"data":{"id":1,"rev":0}}`, want: "delete id=1 rev=0"},
	{name: "a flat delete by the key", key: "1", value: `{"op":"delete","data":null}`, want: "delete id=1"},
	{name: "a flat feature", value: `{"op":"c","data":{"type":"Feature","id":1,"geometry":null,"properties":{}}}`, want: "#1"},
	{name: "a flat delete of a feature", value: `{"op":"d","data":{"type":"Feature","id":1}}`, want: "delete #1"},
	{name: "a flat event of no known op", value: `{"op":"patch","data":{"id":1}}`, want: "!"},

	{name: "a feature", key: "other", value: `{"type":"Feature","id":"a","geometry":{"type":"Point","coordinates":[1,2]},"properties":{"n":1}}`, want: "#a n=1 @"},
	{name: "a geometry under a key", key: "a", value: `{"type":"Point","coordinates":[1,2]}`, want: "id=a @"},
	{name: "a collection", key: "9", want: "#1; n=2",
		value: `{"type":"FeatureCollection","features":[{"type":"Feature","id":1,"geometry":null},{"type":"Feature","geometry":null,"properties":{"n":2}}]}`},

	{name: "plain", value: "\uFEFF" + `{"id":1,"LON":1,"lat":"2","tags":[1, 2]}`, want: "id=1 LON=1 lat=2 tags=[1,2] @"},
	{name: "plain under a key", key: `{"id":"x"}`, value: `{"id":null,"lon":1,"lat":2}`, want: "lon=1 lat=2 id=x @"},
	{name: "plain that looks like an event", settings: config.Source{Format: "json"}, value: `{"op":"d","data":1,"x":1,"y":2}`, want: "op=d data=1 x=1 y=2 @"},
	{name: "mapped", settings: nested, value: `{"bus":{"no":4},"at":[1,2],"trip":null,"speed":9}`, want: "id=4 lat=2 late=null lon=1 speed=9 @"},
	{name: "coordinates by path", settings: config.Source{Longitude: "p.e", Latitude: "p.n"}, value: `{"id":1,"p":{"e":1,"n":2}}`, want: `id=1 p={"e":1,"n":2} @`},
	{name: "half a point", value: `{"id":1,"lon":1,"lat":null}`, want: "id=1 lon=1 lat=null !"},
	{name: "no geometry", value: `{"id":1}`, want: "id=1 !"},
	{name: "JSON under a registry's header", value: "\x00\x00\x00\x00\x09" + `{"id":1,"geom":null}`, want: "id=1"},
}

func TestMessages(t *testing.T) {
	for _, m := range messages {
		t.Run(m.name, func(t *testing.T) { assert.Equal(t, m.want, show(decode(t, m.settings, m.key, m.value).Records)) })
	}
}

func TestEveryFormOfAGeometryGivesTheSameRow(t *testing.T) {
	for _, form := range []string{
		geom, `{"wkb":` + wkb + `,"srid":null}`, `{"wkb":"AQEAACDmEAAAAAAAAAAA8D8AAAAAAAAAQA==","srid":4326}`, `{"x":1,"y":2,"wkb":` + wkb + `}`,
		`"` + strings.ToUpper(ewkb) + `"`, wkb, `{"type":"Point","coordinates":[1,2]}`, `"{\"type\":\"Point\",\"coordinates\":[1,2]}"`, `[1,2]`, `{"lat":2,"lon":1}`,
	} {
		assert.Equal(t, "id=1 @ whole", show(decode(t, config.Source{}, "", envelope("c", "null", `{"id":1,"geom":`+form+`}`)).Records), form)
	}
	geometry := func(row string) string { return decode(t, config.Source{SRID: 3857}, "", row).Records[0].Geometry }
	assert.Equal(t, "SRID=3857;POINT(1 2)", geometry(`{"spot":"POINT(1 2)"}`))
	assert.Equal(t, spatial.Point(1, 2, 27700), geometry(`{"spot":{"wkb":`+wkb+`,"srid":27700}}`))
}

func TestAGeometrysFieldIsRemembered(t *testing.T) {
	d := event.NewDecoder(config.Source{}, nil)
	for _, step := range [][2]string{{`{"id":1,"outline":` + geom + `}`, "id=1 @"}, {`{"id":1,"outline":null}`, "id=1"}} {
		e, err := d.Decode(nil, []byte(step[0]))
		require.NoError(t, err)
		assert.Equal(t, step[1], show(e.Records))
	}
}

func TestUnreadableMessagesAreDeadLettersWithoutAKey(t *testing.T) {
	for _, c := range []struct {
		value, problem string
		kind           event.Kind
	}{
		{"hello", "not valid JSON", event.Garbage},
		{`{"id":1,"lon":`, "ends too soon", event.Garbage},
		{`[1]`, "no JSON object", event.Garbage},
		{`null`, "no JSON object", event.Garbage},
		{` `, "empty", event.Garbage},
		{`{"a":` + strings.Repeat("[", 200) + strings.Repeat("]", 200) + `}`, "deeper", event.Garbage},
		{`{"schema":{"fields":3},"payload":{}}`, "schema", event.Garbage},
		{"\x00\x00\x00\x00\x01\x02\x06abc", "Avro or Protobuf", event.Binary},
		{"Obj\x01\x04", "Avro container", event.Binary},
	} {
		e := decode(t, config.Source{}, `{"id":1}`, c.value)
		assert.Equal(t, c.kind, e.Kind, c.value)
		require.Equal(t, "!", show(e.Records), c.value)
		assert.Contains(t, e.Records[0].Problem, c.problem)
		assert.Equal(t, c.value, string(e.Records[0].Raw))
	}
}

func TestDebeziumsOtherKeyIsNotTakenForID(t *testing.T) {
	_, err := event.NewDecoder(config.Source{}, nil).Decode([]byte(`{"farm":1,"id":2}`), []byte(envelope("c", "null", `{"farm":1,"id":2}`)))
	assert.True(t, fault.IsPermanent(err))
	assert.ErrorContains(t, err, "set source.key to [farm, id]")
}

func FuzzDecode(f *testing.F) {
	for _, m := range messages {
		f.Add([]byte(m.key), []byte(m.value))
	}
	for _, e := range encodings {
		f.Add([]byte(nil), []byte(withSchema(e.schema, e.value)))
	}
	settings := []config.Source{{}, nested, {Format: "debezium", Version: "source.lsn", Geometry: "a.b", Columns: map[string]string{"c": "timestamp"}}}
	f.Fuzz(func(t *testing.T, key, value []byte) {
		for _, s := range settings {
			for _, value := range [][]byte{value, nil} {
				e, err := event.NewDecoder(s, nil).Decode(key, value)
				require.True(t, err == nil || fault.IsPermanent(err))
				for _, r := range e.Records {
					require.True(t, r.Problem == "" || len(value) == 0 || len(key) == 0 && e.Kind == event.Tombstone || len(r.Raw) > 0, "a dead letter has its message")
					for _, f := range r.Fields {
						require.True(t, f.Null || f.Keep || f.Type != "", "%q has a type", f.Name)
					}
				}
			}
		}
	})
}
