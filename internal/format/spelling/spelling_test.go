package spelling_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/format/spelling"
	"github.com/georefresh/georefresh/internal/record"
)

// read takes each column's values with | between them, and returns the first column's so.
// A value whose type is not the column's has it in brackets.
func read(first spelling.Column, columns ...string) (string, record.Type, error) {
	all := []*spelling.Column{&first}
	for i, values := range columns {
		if i > 0 {
			all = append(all, &spelling.Column{})
		}
		for line, text := range strings.Split(values, "|") {
			all[i].Observe(text, int64(line+1))
		}
	}
	err := spelling.Settle(all)
	var got []string
	for text := range strings.SplitSeq(columns[0], "|") {
		switch f := first.Field(text); {
		case f.Null:
			got = append(got, "∅")
		case f.Type != first.Type():
			got = append(got, f.Text+"["+f.Type.Name()+"]")
		default:
			got = append(got, f.Text)
		}
	}
	return strings.Join(got, "|"), first.Type(), err
}

func TestANewColumnTakesTheTypeOfAllItsValues(t *testing.T) {
	for kind, cases := range map[record.Type]map[string]string{
		"": {"| ": "∅|∅"},
		record.Bigint: {
			"1| -2 |NA||null":             "1|-2|∅|∅|∅",
			"1,234|1,234,567|12,34,567":   "1234|1234567|1234567",
			"1.234|1.234.567":             "1234|1234567",
			"1 234|1'234|1\u00a0234|5":    "1234|1234|1234|5",
			"(5)|5-|−5|１２":                "-5|-5|-5|12",
			"9223372036854775807|#DIV/0!": "9223372036854775807|∅",
		},
		record.Double: {
			"1|2.50|.5|+1.5|1e-05|1.2E3": "1|2.50|0.5|1.5|1e-05|1.2E3",
			"1.234|5":                    "1.234|5",
			"1,234|2,5":                  "1.234|2.5",
			"1,234|2.5":                  "1234|2.5",
			"1.234|1.234,5|0,123|1,5E+3": "1234|1234.5|0.123|1.5E+3",
			"1.5|2,5":                    "1.5|2.5",
		},
		record.Numeric: {"99999999999999999999|1": "", "9007199254740993|0.5": "", "0.12345678901234567890": ""},
		record.Boolean: {"TRUE|False|VRAI|-": "true|false|true|∅", "t|f": "true|false"},
		record.Time:    {"12:00:00.123456|9:05|12:30 AM|1:02:03 p.m.": "12:00:00.123456|09:05:00|00:30:00|13:02:03"},
		record.Date: {
			"2024-02-29|2024/1/2|2024年1月2日":                "2024-02-29|2024-01-02|2024-01-02",
			"01/02/2024|13/02/2024":                        "2024-02-01|2024-02-13",
			"1/2/68|2/13/69":                               "2068-01-02|1969-02-13",
			"01.02.2024|01.02.24":                          "2024-02-01|2024-02-01",
			"3/3/2024":                                     "2024-03-03",
			"2 Jan 2024|02JAN2024|Tuesday, Sept. 3rd 2024": "2024-01-02|2024-01-02|2024-09-03",
		},
		record.Timestamp: {"2024-01-02|2024-01-02 03:04|1/13/2024 1:02:03\u202fPM": "2024-01-02T00:00:00|2024-01-02T03:04:00|2024-01-13T13:02:03"},
		record.Timestamptz: {
			"01/13/1965|1975-02-23T02:58:41.000Z":                     "1965-01-13T00:00:00Z|1975-02-23T02:58:41Z",
			"2024-01-02 03:04:05+00|2024-01-02 03:04:05,5 -0530":      "2024-01-02T03:04:05Z|2024-01-02T03:04:05.5-05:30",
			"Tue, 02 Jan 2024 03:04:05 GMT|2024/01/02 03:04 UTC+1":    "2024-01-02T03:04:05Z|2024-01-02T03:04:00+01:00",
			"2024-01-02T03:04:05|2024-01-02T03:04:05.123456789+01:00": "2024-01-02T03:04:05Z|2024-01-02T03:04:05.123456789+01:00",
		},
		record.Text: {
			"10115|01001": "", "NA|NA": "", "+4930123|5": "", "1E5|12": "", "552 100 554": "", "1,2,3": "", "1,234|a": "", "12.|3": "",
			"yes|no": "", "f|f": "", "1:50": "", "1.2.10": "", "12-05-24": "", "2023-02-29": "", "01/02/2024|soon": "",
			"2024-01-02 03:04 CST": "", "25:00": "", "5|true": "", "1e99999": "", "0x1F": "", "5%": "",
		},
	} {
		for values, want := range cases {
			if want == "" {
				want = values
			}
			got, gotKind, err := read(spelling.Column{}, values)
			require.NoError(t, err, values)
			assert.Equal(t, want, got, values)
			assert.Equal(t, kind, gotKind, values)
		}
	}
}

func TestAKnownColumnReadsMoreSpellingsAndKeepsWhatDoesNotFit(t *testing.T) {
	const id = "0b7e1f3a-5c1d-4e2f-8a9b-0c1d2e3f4a5b"
	for _, c := range []struct {
		known        record.Type
		values, want string
	}{
		{record.Bigint, "12.0|1.2E+03|+7|12.5|01001|many", "12|1200|7|12.5[double precision]|01001[text]|many[text]"},
		{record.Bigint, "1.23457E+11", "1.23457E+11[double precision]"},
		{record.Bigint, "1,234", "1234"},
		{record.Bigint, "1.234", "1.234[double precision]"},
		{record.Double, "1|1E5|NaN", "1|1E5|∅"},
		{record.Boolean, "Y|no|1|0|2", "true|false|true|false|2[text]"},
		{record.Date, "20240131|45322|2024-01-31 00:00|2024-01-31 10:00|12", "2024-01-31|2024-01-31|2024-01-31|2024-01-31T10:00:00[timestamp]|12[text]"},
		{record.Timestamp, "45322,75|2024-01-31", "2024-01-31T18:00:00|2024-01-31T00:00:00"},
		{record.UUID, "{" + id + "}|x", id + "|x[text]"},
		{record.JSON, `{"a":1}|{`, `{"a":1}|{[text]`},
		{record.Bytes, `\x00ff|ff`, `\x00ff|ff[text]`},
	} {
		got, _, err := read(spelling.Column{Known: c.known}, c.values)
		require.NoError(t, err, c.values)
		assert.Equal(t, c.want, got)
	}
}

func TestOtherColumnsSettleAnOpenValue(t *testing.T) {
	for columns, want := range map[[2]string]string{
		{"1,234", "2,5"}:             "1.234",
		{"1.234", "2,5"}:             "1234",
		{"1,234", "2.5"}:             "1234",
		{"1.234", "2,5|text"}:        "1.234",
		{"01/02/2024", "01/31/2024"}: "2024-01-02",
	} {
		got, _, err := read(spelling.Column{}, columns[:]...)
		require.NoError(t, err, columns)
		assert.Equal(t, want, got, columns)
	}
}

func TestDegreesHaveNoThousands(t *testing.T) {
	got, _, err := read(spelling.Column{Coordinate: true, Degrees: true}, "2,352|007.5|8|0.12345678901234567890")
	require.NoError(t, err)
	assert.Equal(t, "2.352|7.5|8|0.12345678901234567890", got)
}

func TestAnOpenValueIsNeverGuessed(t *testing.T) {
	for values, want := range map[string]spelling.AmbiguityError{
		"5|1,234":                          {Value: "1,234", Line: 2},
		"1.234|1,234":                      {Value: "1,234", Line: 2},
		"1.5|2,5|1.234":                    {Value: "1.234", Line: 3},
		"01/02/2024":                       {Value: "01/02/2024", Line: 1, Date: true},
		"13/01/2024|01/13/2024|01/02/2024": {Value: "01/02/2024", Line: 3, Date: true},
	} {
		_, _, err := read(spelling.Column{}, values)
		assert.Equal(t, &want, err, values)
	}
}

func FuzzAValueIsWrittenAsItsTypeIs(f *testing.F) {
	for _, seed := range []string{"1.234,5e-3", "(1 234)", "1.20E+1", "31/01/24 1:02:03.5 pm +0530", "Jan 2, 2024", "45322.5", "12:00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, known := range []record.Type{"", record.Bigint, record.Double, record.Date, record.Timestamptz, record.Time} {
			c := &spelling.Column{Known: known}
			if c.Observe(text, 1); spelling.Settle([]*spelling.Column{c}) != nil {
				continue
			}
			switch got := c.Field(text); got.Type {
			case record.Text:
				require.Equal(t, text, got.Text)
			case record.Bigint, record.Double, record.Numeric:
				require.NotEmpty(t, record.NumberType(got.Text))
				require.Equal(t, got.Type, record.Wider(got.Type, record.NumberType(got.Text)))
			case record.Date, record.Timestamp, record.Timestamptz:
				require.Equal(t, got.Type, record.StringType(got.Text), got.Text)
			case record.Time:
				_, err := time.Parse(time.TimeOnly, got.Text)
				require.NoError(t, err)
			}
		}
	})
}
