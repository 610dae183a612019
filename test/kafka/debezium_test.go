package kafka

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

const wellSchema = `"type":"struct","optional":true,"name":"farm.public.wells.Value","fields":[
	{"field":"id","type":"int32"},
	{"field":"notes","type":"string"},
	{"field":"dug","type":"int32","name":"io.debezium.time.Date"},
	{"field":"seen","type":"int64","name":"io.debezium.time.MicroTimestamp"},
	{"field":"depth","type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}},
	{"field":"site","type":"struct","name":"io.debezium.data.geometry.Geometry","fields":[{"field":"wkb","type":"bytes"},{"field":"srid","type":"int32"}]}]`

// POINT(1 2), and Debezium's placeholders.
const (
	asStruct      = `{"wkb":"AQEAACDmEAAAAAAAAAAA8D8AAAAAAAAAQA==","srid":4326}`
	asHex         = `"0101000020E6100000000000000000F03F0000000000000040"`
	asEWKT        = `"SRID=4326;POINT(1 2)"`
	unchanged     = "__debezium_unavailable_value"
	unchangedSite = `{"wkb":"AQEAACDmEAAAAAAA/IPXl8EAAAD8g9eXwQ==","srid":4326}`
)

func key(id int) string {
	return fmt.Sprintf(`{"schema":{"type":"struct","fields":[{"field":"id","type":"int32"}]},"payload":{"id":%d}}`, id)
}

func change(op string, lsn int, before, after string) string {
	return fmt.Sprintf(`{"schema":{"type":"struct","name":"farm.public.wells.Envelope","fields":[{"field":"before",%[1]s},{"field":"after",%[1]s}]},
		"payload":{"before":%s,"after":%s,"source":{"connector":"postgresql","table":"wells","lsn":%d},"op":%q,"ts_ms":1}}`, wellSchema, before, after, lsn, op)
}

func well(op string, lsn, id int, notes, depth, site string) string {
	return change(op, lsn, "null", fmt.Sprintf(`{"id":%d,"notes":%q,"dug":19782,"seen":1709208000123456,"depth":%q,"site":%s}`, id, notes, depth, site))
}

func filledIn(lsn, id int) string {
	return change("d", lsn, fmt.Sprintf(`{"id":%d,"notes":"","dug":0,"seen":0,"depth":"AA==","site":null}`, id), "null")
}

func TestDebezium(t *testing.T) {
	f := newFixture(t, 1)
	f.configure("", "version: source.lsn")
	f.StartWorker()

	history := []string{
		key(1), well("r", 10, 1, "sweet", "MDk=", asStruct),
		key(2), well("r", 10, 2, "salt", "MDk=", asHex),
		key(3), well("r", 10, 3, "dry", "MDk=", asEWKT),
	}
	f.send(history...)
	f.refresh(counts{Inserted: 3})
	f.requireRows("dug, seen, depth, ST_AsEWKT(geom), pg_typeof(dug), pg_typeof(depth)",
		"2024-02-29 2024-02-29 12:00:00.123456 123.45 SRID=4326;POINT(1 2) date numeric",
		"2024-02-29 2024-02-29 12:00:00.123456 123.45 SRID=4326;POINT(1 2) date numeric",
		"2024-02-29 2024-02-29 12:00:00.123456 123.45 SRID=4326;POINT(1 2) date numeric")

	history = append(history,
		key(1), well("u", 11, 1, unchanged, "/w==", unchangedSite),
		key(2), filledIn(12, 2), key(2), "",
		key(2), well("c", 13, 2, "dug again", "AQ==", asStruct),
		key(3), filledIn(14, 3), key(3), "",
		key(4), well("c", 14, 4, "dry", "MDk=", asStruct),
		"", `{"ts_ms":15}`)
	f.send(history[6:]...)
	f.send(key(1), "oops")
	f.refresh(counts{Inserted: 1, Updated: 2, Deleted: 1, Failed: 1})
	want := []string{"1 sweet -0.01 POINT(1 2)", "2 dug again 0.01 POINT(1 2)", "4 dry 123.45 POINT(1 2)"}
	f.requireRows("id, notes, depth, ST_AsText(geom)", want...)
	require.Regexp(t, `things partition 0, offset 11.*not valid JSON.*oops`, f.Text("SELECT concat(key, reason, payload) FROM georefresh.dead_letter"))

	// A connector that restarts sends events again. Here it gets as far as the old tombstone of 2.
	f.send(history[:12]...)
	require.Zero(t, f.Refresh("p").Batches)
	f.send(history[12:]...)
	require.Zero(t, f.Refresh("p").Batches)
	f.requireRows("id, notes, depth, ST_AsText(geom)", want...)

	anew := []string{"", change("t", 16, "null", "null"), key(5), well("c", 17, 5, "new", "AQ==", asStruct)}
	f.send(anew...)
	f.refresh(counts{Inserted: 1, Deleted: 3})
	f.send(anew...)
	f.refresh(counts{})
	f.requireRows("id", "5")
}
