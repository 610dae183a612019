package geopackage

import (
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/georefresh/georefresh/internal/format"
	"github.com/georefresh/georefresh/internal/record"
)

type column struct {
	name     string
	declared record.Type // "" for a type that the standard does not have
	key      bool
}

func typeOf(declared string) record.Type {
	name, _, _ := strings.Cut(strings.ToUpper(declared), "(")
	switch strings.TrimSpace(name) {
	case "BOOLEAN":
		return record.Boolean
	case "TINYINT", "SMALLINT", "MEDIUMINT", "INT", "INTEGER", "BIGINT":
		return record.Bigint
	case "FLOAT", "DOUBLE", "REAL":
		return record.Double
	case "TEXT", "VARCHAR":
		return record.Text
	case "BLOB":
		return record.Bytes
	case "DATE":
		return record.Date
	case "DATETIME":
		return record.Timestamptz
	}
	return ""
}

// field gives a value its column's type. SQLite lets any column hold anything,
// and a value that does not fit keeps a type of its own.
func (c column) field(value any) record.Field {
	f := record.Field{Name: c.name}
	switch v := value.(type) {
	case int64:
		if f.Type, f.Text = record.Bigint, strconv.FormatInt(v, 10); c.declared == record.Boolean && (v == 0 || v == 1) {
			f.Type, f.Text = record.Boolean, strconv.FormatBool(v == 1)
		}
	case float64:
		f.Type, f.Text = record.Double, format.Double(v)
	case []byte:
		f.Type, f.Text = record.Bytes, `\x`+hex.EncodeToString(v)
	case string:
		switch {
		case c.declared != record.Date && c.declared != record.Timestamptz:
			f.Type, f.Text = record.Text, v
		case v == "":
			f.Type, f.Null = c.declared, true
		default:
			f.Type, f.Text = record.Wider(c.declared, record.StringType(v)), v
		}
	default:
		f.Type, f.Null = c.declared, true
	}
	return f
}
