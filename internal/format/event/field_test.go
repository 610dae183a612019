package event_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/record"
)

// withSchema returns an insert whose column c has that schema and value.
func withSchema(schema, value string) string {
	return fmt.Sprintf(`{"schema":{"type":"struct","name":"db.public.wells.Envelope","fields":[{"field":"after","type":"struct","optional":true,"fields":[
		{"field":"c",%s},{"field":"id","type":"int32"},{"field":"site","type":"struct","name":"io.debezium.data.geometry.Geometry"}]}]},"payload":%s}`,
		schema, envelope("c", "null", `{"c":`+value+`,"id":1,"site":null}`))
}

func logical(kind, name string) string {
	return fmt.Sprintf(`"type":%q,"name":"io.debezium.%s"`, kind, name)
}

const cents = `"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}`

var encodings = []struct {
	schema, value, want string
	typ                 record.Type
}{
	{logical("int32", "time.Date"), "19782", "2024-02-29", record.Date},
	{logical("int32", "time.Date"), "-719163", "0001-12-31 BC", record.Date},
	{logical("int32", "time.Date"), "-2147472692", "infinity", record.Date},
	{logical("int32", "time.Date"), "null", "", record.Date},
	{logical("string", "time.IsoDate"), `"2024-02-29Z"`, "2024-02-29", record.Date},
	{logical("int32", "time.Time"), "45296789", "12:34:56.789", record.Time},
	{logical("int64", "time.MicroTime"), "86400000000", "24:00:00", record.Time},
	{logical("int64", "time.NanoTime"), "1000", "00:00:00.000001", record.Time},
	{logical("int64", "time.Timestamp"), "-1", "1969-12-31T23:59:59.999", record.Timestamp},
	{logical("int64", "time.MicroTimestamp"), "1709208000123456", "2024-02-29T12:00:00.123456", record.Timestamp},
	{logical("int64", "time.MicroTimestamp"), "5", "1970-01-01T00:00:00.000005", record.Timestamp},
	{logical("int64", "time.MicroTimestamp"), "-9223372036832400000", "-infinity", record.Timestamp},
	{logical("int64", "time.NanoTimestamp"), "1709208000123456000", "2024-02-29T12:00:00.123456", record.Timestamp},
	{logical("string", "time.ZonedTimestamp"), `"2024-02-29T12:00:00.123456Z"`, "2024-02-29T12:00:00.123456Z", record.Timestamptz},
	{`"type":"int64","name":"org.apache.kafka.connect.data.Timestamp"`, "1000", "1970-01-01T00:00:01", record.Timestamp},
	{cents, `"MDk="`, "123.45", record.Numeric},
	{cents, `"/w=="`, "-0.01", record.Numeric},
	{cents, `"AIA="`, "1.28", record.Numeric},
	{cents, `123.45`, "123.45", record.Numeric},
	{logical("struct", "data.VariableScaleDecimal"), `{"scale":-2,"value":"z8c="}`, "-1234500", record.Numeric},
	{`"type":"double"`, "2", "2", record.Double},
	{`"type":"double"`, `"NaN"`, "NaN", record.Double},
	{`"type":"string"`, `"2024-02-29"`, "2024-02-29", record.Text},
	{logical("string", "data.Uuid"), `"0b5c6f1e-8f3a-4c7d-9e21-3a4b5c6d7e8f"`, "0b5c6f1e-8f3a-4c7d-9e21-3a4b5c6d7e8f", record.UUID},
	{logical("string", "data.Json"), `"{\"a\": 1}"`, `{"a": 1}`, record.JSON},
	{`"type":"bytes"`, `"AP8="`, `\x00ff`, record.Bytes},
	{`"type":"array","items":{` + logical("int32", "time.Date") + `}`, `[0,null]`, `["1970-01-01",null]`, record.JSON},
	{`"type":"array","items":{` + cents + `}`, `["MDk="]`, `[123.45]`, record.JSON},
	{`"type":"struct","fields":[{"field":"b","type":"bytes"}]`, `{"b":"AA==","n":true}`, `{"b":"\\x00","n":true}`, record.JSON},
}

func TestEncodingsWithASchema(t *testing.T) {
	for _, e := range encodings {
		r := decode(t, config.Source{}, "", withSchema(e.schema, e.value)).Records[0]
		require.Empty(t, r.Problem, e.schema)
		assert.Equal(t, record.Field{Name: "c", Text: e.want, Type: e.typ, Null: e.value == "null"}, r.Fields[0], e.schema)
	}
	for _, bad := range [][2]string{
		{cents, `"?"`}, {logical("int64", "time.MicroTime"), "-1"}, {logical("int32", "time.Date"), "9e99"},
		{logical("int64", "time.Timestamp"), "9000000000000000000"}, {logical("struct", "data.VariableScaleDecimal"), `{"scale":2000000000,"value":"AQ=="}`},
	} {
		assert.Equal(t, "id=1 whole !", show(decode(t, config.Source{}, "", withSchema(bad[0], bad[1])).Records), bad)
	}
}

func TestEncodingsWithoutASchema(t *testing.T) {
	for _, c := range []struct {
		column      string
		kafka       config.Kafka
		value, want string
	}{
		{value: "19782", want: "19782"},
		{column: "date", value: "19782", want: "2024-02-29"},
		{column: "time", value: "45296000000", want: "12:34:56"},
		{column: "time", kafka: config.Kafka{Units: map[string]string{"c": "ms"}}, value: "45296000", want: "12:34:56"},
		{column: "timestamp", value: "1709208000123", want: "2024-02-29T12:00:00.123"},
		{column: "timestamp", value: "253402214400000000", want: "9999-12-31T00:00:00"},
		{column: "timestamptz", value: "1709208000123456000", want: "2024-02-29T12:00:00.123456Z"},
		{column: "timestamp", kafka: config.Kafka{Units: map[string]string{"c": "us"}}, value: "1000000", want: "1970-01-01T00:00:01"},
		{column: "numeric", value: `"123.45"`, want: "123.45"},
		{kafka: config.Kafka{Scales: map[string]int{"c": 2}}, value: `"MDk="`, want: "123.45"},
		{value: `{"scale":1,"value":"MDk="}`, want: "1234.5"},
		{column: "bytea", value: `"AP8="`, want: `\x00ff`},
		{column: "jsonb", value: `"true"`, want: `true`},
	} {
		s := config.Source{Columns: map[string]string{"c": c.column}, Kafka: c.kafka}
		assert.Equal(t, "c="+c.want+" whole", show(decode(t, s, "", envelope("c", "null", `{"c":`+c.value+`,"geom":null}`)).Records))
	}
	r := decode(t, config.Source{Columns: map[string]string{"c": "numeric"}}, "", envelope("c", "null", `{"c":"MDk=","geom":null}`)).Records[0]
	assert.Contains(t, r.Problem, "source.kafka.scales")
}

func TestThePlaceholderKeepsTheStoredValue(t *testing.T) {
	const text, bytes = `"__debezium_unavailable_value"`, `"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="`
	row := func(s config.Source, members string) string {
		return show(decode(t, s, "", envelope("u", "null", `{`+members+`}`)).Records)
	}
	for _, form := range []string{
		text, bytes, `[` + text + `]`, `[` + bytes + `]`, `["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]`, `{` + text + `:` + text + `}`,
		`[95,95,100,101,98,101,122,105,117,109,95,117,110,97,118,97,105,108,97,98,108,101,95,118,97,108,117,101.0]`,
	} {
		assert.Equal(t, "c=keep @ whole", row(config.Source{}, `"c":`+form+`,"geom":`+geom), form)
	}
	for _, form := range []string{
		text, `{"wkb":` + bytes + `,"srid":null}`, `{"wkb":"AQEAACDmEAAAAAAA/IPXl8EAAAD8g9eXwQ==","srid":4326}`,
		`{"wkb":"AQEAACDmEAAADCHn/f9/ZkAYQs77/39WQA==","srid":4326}`, `{"x":-9.9999999E7,"y":-9.9999999E7,"wkb":null}`,
	} {
		assert.Equal(t, "keep whole", row(config.Source{}, `"geom":`+form), form)
	}
	own := config.Source{Kafka: config.Kafka{Placeholder: "hex:01"}}
	assert.Equal(t, "c=keep id=1 whole", show(decode(t, own, "", withSchema(`"type":"array","items":{`+cents+`}`, `["ZA=="]`)).Records))
	assert.Equal(t, "c=keep id=1 whole", show(decode(t, config.Source{}, "", withSchema(logical("string", "data.Json"), text)).Records))
}
