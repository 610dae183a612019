package event

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/georefresh/georefresh/internal/record"
)

// The names of Kafka Connect's and Debezium's logical types, other than those of time.
const (
	decimalName         = "org.apache.kafka.connect.data.Decimal"
	variableDecimalName = "io.debezium.data.VariableScaleDecimal"
)

var schemaTypes = map[string]record.Type{
	decimalName: record.Numeric, variableDecimalName: record.Numeric,
	"io.debezium.data.Uuid": record.UUID, "io.debezium.data.Json": record.JSON,

	"int8": record.Bigint, "int16": record.Bigint, "int32": record.Bigint, "int64": record.Bigint,
	"float": record.Double, "double": record.Double, "float32": record.Double, "float64": record.Double,
	"boolean": record.Boolean, "string": record.Text, "bytes": record.Bytes,
	"array": record.JSON, "map": record.JSON, "struct": record.JSON,
}

// declared returns the type that a value's schema gives it, or "".
func declared(v value) record.Type {
	switch {
	case v.schema == nil:
		return ""
	case isDeclaredGeometry(v):
		return record.Text
	}
	return cmp.Or(timeTypes[v.schema.Name].gives, schemaTypes[v.schema.Name], schemaTypes[v.schema.Type])
}

// field undoes a value's encoding.
func (d *Decoder) field(v value, s style) (record.Field, error) {
	if v.Null {
		return record.Field{Name: v.Name, Null: true, Type: declared(v)}, nil
	}
	if !d.placeholder.is(v) {
		f, err := d.decodeValue(v, s)
		if err != nil {
			return f, fmt.Errorf("the value of %.80q: %w", v.Name, err)
		}
		// In an array of decimals, it shows only now.
		if !v.isArray() || f.Text == v.Text || !d.placeholder.is(value{Field: f}) {
			return f, nil
		}
	}
	return record.Field{Name: v.Name, Keep: true, Type: declared(v)}, nil
}

func (d *Decoder) decodeValue(v value, s style) (f record.Field, err error) {
	f = v.Field
	f.Type = cmp.Or(declared(v), v.Type)
	scale, scaled := d.settings.Kafka.Scales[v.Name]
	unit := d.settings.Kafka.Units[v.Name]
	if s == byHand && v.schema == nil && !scaled && unit == "" {
		return f, nil
	}

	// The column's type says what no schema does.
	column := d.known(v.Name)
	switch name := v.schema.name(); {
	case timeTypes[name].gives != "":
		f.Text, err = timeTypes[name].text(v)
	case v.Type == record.Bigint && isTime(column):
		f.Type = column
		f.Text, err = timeType{column, units[unit]}.text(v)
	case name == decimalName && v.isString():
		f.Text, err = decimal(v.Text, fmt.Sprint(v.schema.Parameters["scale"]))
	case name == variableDecimalName, v.schema == nil && isVariableDecimal(v):
		o, _ := v.members()
		f.Type = record.Numeric
		f.Text, err = decimal(o.get("value").Text, o.get("scale").Text)
	case scaled && v.isString():
		f.Type = record.Numeric
		f.Text, err = decimal(v.Text, fmt.Sprint(scale))
	case column == record.Numeric && v.isString() && v.schema == nil && isEncodedDecimal(v.Text):
		err = fmt.Errorf("%.40q is a decimal in base64, whose scale only a schema has; give it in source.kafka.scales", v.Text)
	case isDeclaredGeometry(v), v.schema == nil && isGeometryObject(v) && strings.Contains(v.Text, `"wkb"`):
		f.Type = record.Text // a second geometry, which an expression can cast
		f.Text, err = d.geometry(v)
	case v.isString() && (f.Type == record.Bytes || column == record.Bytes):
		f.Type = record.Bytes
		f.Text, err = bytesText(v.Text)
	case v.isString() && column == record.JSON && jsontext.Value(v.Text).IsValid():
		f.Type = record.JSON
	case v.Type == record.JSON && v.schema != nil:
		f.Text, err = d.nested(v)
	}
	return f, err
}

func bytesText(text string) (string, error) {
	if strings.HasPrefix(text, `\x`) {
		return text, nil
	}
	b, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return "", fmt.Errorf("%.40q is not base64", text)
	}
	return `\x` + hex.EncodeToString(b), nil
}

// nested returns an array or a struct as JSON, with the encodings within it undone.
func (d *Decoder) nested(v value) (string, error) {
	parts, err := v.members()
	if v.isArray() {
		parts, err = v.elements()
	}
	if err != nil {
		return "", err
	}
	text := []byte{v.Text[0]}
	for i, part := range parts {
		if i > 0 {
			text = append(text, ',')
		}
		if v.isObject() {
			text, _ = jsontext.AppendQuote(text, part.Name)
			text = append(text, ':')
		}
		if part.Null {
			text = append(text, "null"...)
			continue
		}
		part.Name = "" // it is no column
		f, err := d.decodeValue(part, byHand)
		if err != nil {
			return "", err
		}
		literal := f.Type == record.JSON || f.Type == record.Boolean || value{Field: f}.isNumber()
		if literal && jsontext.Value(f.Text).IsValid() { // which NaN is not
			text = append(text, f.Text...)
		} else {
			text, _ = jsontext.AppendQuote(text, f.Text)
		}
	}
	return string(append(text, v.Text[len(v.Text)-1])), nil
}
