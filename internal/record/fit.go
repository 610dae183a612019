package record

import (
	"encoding/hex"
	"encoding/json"
	"math/big"
	"strconv"
	"strings"
	"time"
)

// Fit returns a field as a column of that type reads it, or false if it does
// not fit. Its type is the column's, or a wider one that the column would need.
func Fit(f Field, column Type) (Field, bool) {
	if f.Null || f.Type == column || column == Text {
		f.Type = column
		return f, true
	}
	if column == JSON {
		return Field{Name: f.Name, Text: asJSON(f), Type: JSON}, true
	}
	text, given := strings.TrimSpace(f.Text), f.Type
	if text == "" {
		return Field{Name: f.Name, Type: column, Null: true}, true
	}
	switch column {
	case Bigint, Double, Numeric:
		text, given = asNumber(text, given, column)
	case Date, Timestamp, Timestamptz:
		text, given = asTime(text, given, column)
	default:
		text, given = Canonical(text, column), column
	}
	fits := text != "" && given != "" && Wider(column, given) != Text
	return Field{Name: f.Name, Text: text, Type: Wider(column, given)}, fits
}

func asJSON(f Field) string {
	structured := strings.HasPrefix(f.Text, "{") || strings.HasPrefix(f.Text, "[")
	if (structured || f.Type == Boolean || Wider(f.Type, Numeric) == Numeric) && json.Valid([]byte(f.Text)) {
		return f.Text
	}
	quoted, _ := json.Marshal(f.Text) // a string always encodes
	return string(quoted)
}

func asNumber(text string, given, column Type) (string, Type) {
	if Wider(given, Numeric) != Numeric {
		given = NumberType(text)
	}
	whole, fraction, _ := strings.Cut(text, ".")
	switch {
	case column == Bigint && NumberType(whole) == Bigint && strings.Trim(fraction, "0") == "": // not 01001, which would lose its zero
		return whole, Bigint
	case column == Double && given == Bigint && len(text) > 15 && isRounded(text):
		return text, Numeric
	case column == Double && fraction != "" && given == Numeric && fitsDouble(text):
		return text, Double // surplus digits are no reason to change the column
	}
	return text, given
}

// isRounded reports whether a double would give an integer back as another.
func isRounded(integer string) bool {
	f, _ := strconv.ParseFloat(integer, 64)
	return strconv.FormatFloat(f, 'f', -1, 64) != integer
}

func asTime(text string, given, column Type) (string, Type) {
	if Wider(given, Timestamptz) == Timestamptz {
		return text, given
	}
	if _, t := parseTime(text); t != "" || column == Date || NumberType(text) == "" {
		return text, t
	}
	at, ok := fromEpoch(text)
	if !ok {
		return "", ""
	}
	return Canonical(at.Format(time.RFC3339Nano), column), column
}

// fromEpoch tells a count's unit by its size. Only milliseconds within four
// months of 1970 are mistaken, for seconds.
func fromEpoch(text string) (time.Time, bool) {
	count, _ := new(big.Rat).SetString(text)
	size, _ := new(big.Rat).Abs(count).Float64()
	nanoseconds := int64(1)
	for _, limit := range []float64{1e17, 1e14, 1e10} {
		if size < limit {
			nanoseconds *= 1000
		}
	}
	count.Mul(count, big.NewRat(nanoseconds, 1000))
	micro := new(big.Int).Quo(count.Num(), count.Denom())
	at := time.UnixMicro(micro.Int64()).UTC()
	return at, micro.IsInt64() && at.Year() >= 1 && at.Year() <= 9999
}

var booleans = map[string]string{
	"true": "true", "t": "true", "yes": "true", "y": "true", "1": "true",
	"false": "false", "f": "false", "no": "false", "n": "false", "0": "false",
}

// Canonical returns the text that PostgreSQL gives a value of that type, so that
// equal values have equal keys. It is "" for text that is no such value. A number
// loses the zeros at its end, and JSON stays as it is.
func Canonical(text string, t Type) string {
	switch t {
	case Bigint:
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return strconv.FormatInt(n, 10)
		}
	case Double:
		if f, err := strconv.ParseFloat(text, 64); err == nil && NumberType(text) != "" {
			if size := max(f, -f); f != 0 && (size < 1e-4 || size >= 1e15) {
				return strconv.FormatFloat(f, 'e', -1, 64)
			}
			return strconv.FormatFloat(f+0, 'f', -1, 64)
		}
	case Numeric:
		if NumberType(text) != "" {
			n, _ := new(big.Rat).SetString(text)
			digits, _ := n.FloatPrec()
			return n.FloatString(digits)
		}
	case Boolean:
		return booleans[strings.ToLower(text)]
	case Date, Timestamp, Timestamptz:
		if at, given := parseTime(text); given != "" {
			layouts := map[Type]string{Date: time.DateOnly, Timestamp: time.DateTime + ".999999", Timestamptz: time.DateTime + ".999999+00"}
			return at.UTC().Round(time.Microsecond).Format(layouts[t])
		}
	case Time:
		for _, layout := range []string{time.TimeOnly, "15:04"} {
			if at, err := time.Parse(layout, text); err == nil {
				return at.Format(time.TimeOnly + ".999999")
			}
		}
	case UUID:
		if b, err := hex.DecodeString(strings.ReplaceAll(strings.Trim(text, "{}"), "-", "")); err == nil && len(b) == 16 {
			h := hex.EncodeToString(b)
			return h[:8] + "-" + h[8:12] + "-" + h[12:16] + "-" + h[16:20] + "-" + h[20:]
		}
	case Bytes:
		if digits, marked := strings.CutPrefix(text, `\x`); marked {
			if b, err := hex.DecodeString(digits); err == nil {
				return `\x` + hex.EncodeToString(b)
			}
		}
	default:
		return text
	}
	return ""
}

// Rank returns a number or a time as a decimal number that orders it, or "" for any other value.
func Rank(f Field) string {
	if at, t := parseTime(f.Text); t != "" {
		return strconv.FormatInt(at.UnixMicro(), 10)
	}
	return Canonical(f.Text, Numeric)
}
