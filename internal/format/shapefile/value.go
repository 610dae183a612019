package shapefile

import (
	"encoding/binary"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/georefresh/georefresh/internal/format"
	"github.com/georefresh/georefresh/internal/record"
)

// value returns a cell's type and text, which is "" for NULL. A cell that does not fit
// its column is given as text, so that it is reported and never taken for NULL.
func (t *table) value(c column) record.Field {
	if c.kind == 'I' {
		return record.Field{Type: record.Bigint, Text: strconv.Itoa(int(int32(binary.LittleEndian.Uint32(t.row[c.offset:]))))}
	}
	text := t.decode(t.cell(c), c.width)
	var f record.Field
	switch c.kind {
	case 'N', 'F':
		f = number(text, c.decimals)
	case 'D':
		f = date(text)
	case 'L':
		f = logical(text)
	}
	if f.Type == "" {
		return record.Field{Type: record.Text, Text: text}
	}
	return f
}

func number(text string, decimals bool) record.Field {
	null := strings.Trim(text, "*") == ""
	switch {
	case null && decimals:
		return record.Field{Type: record.Double}
	case null:
		return record.Field{Type: record.Bigint}
	case !decimals:
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return record.Field{Type: record.Bigint, Text: strconv.FormatInt(n, 10)}
		} else if n, ok := new(big.Int).SetString(text, 10); ok {
			return record.Field{Type: record.Numeric, Text: n.String()}
		}
	}
	// Writers pad a double with digits that mean nothing, and some heed their locale's comma.
	f, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	if err != nil {
		return record.Field{}
	}
	return record.Field{Type: record.Double, Text: format.Double(f)}
}

func date(text string) record.Field {
	if strings.Trim(text, "0*") == "" {
		return record.Field{Type: record.Date}
	} else if day, err := time.Parse("20060102", text); err == nil && day.Year() > 0 {
		return record.Field{Type: record.Date, Text: day.Format(time.DateOnly)}
	}
	return record.Field{}
}

func logical(text string) record.Field {
	switch text {
	case "T", "t", "Y", "y", "1":
		return record.Field{Type: record.Boolean, Text: "true"}
	case "F", "f", "N", "n", "0":
		return record.Field{Type: record.Boolean, Text: "false"}
	case "", "?":
		return record.Field{Type: record.Boolean}
	}
	return record.Field{}
}
