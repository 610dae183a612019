package record_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/record"
	"github.com/georefresh/georefresh/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestNumberType(t *testing.T) {
	for text, want := range map[string]record.Type{
		"0": record.Bigint, "-9223372036854775808": record.Bigint, "9223372036854775808": record.Numeric,
		"1.5": record.Double, "0.10000000000000001": record.Double, "1e5": record.Double, "0.123456789012345678": record.Numeric,
		"1e400": record.Numeric, "1e-400": record.Numeric, "1e99999": "", "01001": "", "1.": "", "+1": "", "1e": "", "": "", "-": "",
	} {
		assert.Equal(t, want, record.NumberType(text), text)
	}
}

func TestFit(t *testing.T) {
	for _, c := range []struct {
		text          string
		given, column record.Type
		want          string // "" where it does not fit
		becomes       record.Type
	}{
		{"1001", record.Text, record.Bigint, "1001", record.Bigint},
		{"01001", record.Text, record.Bigint, "", ""},
		{"5.0", record.Double, record.Bigint, "5", record.Bigint},
		{"5.5", record.Double, record.Bigint, "5.5", record.Double},
		{"9007199254740993", record.Bigint, record.Double, "9007199254740993", record.Numeric},
		{"1000000000000000000", record.Bigint, record.Double, "1000000000000000000", record.Double},
		{"n/a", record.Text, record.Double, "", ""},
		{"true", record.Boolean, record.Bigint, "", ""},
		{"1", record.Bigint, record.Boolean, "true", record.Boolean},
		{"1577836800", record.Bigint, record.Timestamptz, "2020-01-01 00:00:00+00", record.Timestamptz},
		{"1577836800123", record.Bigint, record.Timestamptz, "2020-01-01 00:00:00.123+00", record.Timestamptz},
		{"1577836800123456", record.Bigint, record.Timestamp, "2020-01-01 00:00:00.123456", record.Timestamp},
		{"-157766400000", record.Bigint, record.Timestamptz, "1965-01-01 00:00:00+00", record.Timestamptz},
		{"1e30", record.Double, record.Timestamptz, "", ""},
		{"2020-02-30", record.Text, record.Date, "", ""},
		{"2020-02-03T04:05", record.Timestamp, record.Date, "2020-02-03T04:05", record.Timestamp},
		{"a", record.Text, record.JSON, `"a"`, record.JSON},
		{"[1]", record.Text, record.JSON, "[1]", record.JSON},
	} {
		got, fits := record.Fit(record.Field{Text: c.text, Type: c.given}, c.column)
		if assert.Equal(t, c.want != "", fits, c.text); fits {
			assert.Equal(t, record.Field{Text: c.want, Type: c.becomes}, got)
		}
	}
}

// A key's text is made here, and must be the one that the target gives back.
func TestKeysAreSpeltAsPostgreSQLSpellsThem(t *testing.T) {
	db := testenv.NewDB(t)
	values := map[record.Type][]string{
		record.Bigint:      {"-0", "12"},
		record.Double:      {"1.50", "1e15", "999999999999999", "0.0001", "0.00001", "-1.25e-300"},
		record.Boolean:     {"T", "no"},
		record.Date:        {"0001-01-01"},
		record.Time:        {"12:00", "12:00:00.123400"},
		record.Timestamp:   {"2020-01-01", "2020-01-01T10:00:00.5"},
		record.Timestamptz: {"2020-01-01T10:00:00+05:30", "2020-01-01 10:00:00.1234567Z"},
		record.UUID:        {"{A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11}", "a0eebc999c0b4ef8bb6d6bb9bd380a11"},
		record.Bytes:       {`\xAB`},
		record.Text:        {"", "null", "a b", `"\`, "{,}", "é\u00a0", "\v"},
	}
	for seed := range 200 {
		values[record.Double] = append(values[record.Double], strconv.FormatFloat(rapid.Float64Range(1e-9, 1e15).Example(seed), 'g', -1, 64))
	}
	for kind, texts := range values {
		var ours []string
		for _, text := range texts {
			ours = append(ours, pg.Array([]*string{new(record.Canonical(text, kind)), nil}))
		}
		tx := db.Begin()
		require.NoError(t, pg.ExecAll(t.Context(), tx, "SET LOCAL timezone = 'UTC'"))
		theirs, err := pg.Values[string](t.Context(), tx, "SELECT ARRAY[v::"+string(kind)+"::text, NULL]::text FROM unnest($1::text[]) v", texts)
		require.NoError(t, err)
		assert.Equal(t, theirs, ours, kind)
	}
}
