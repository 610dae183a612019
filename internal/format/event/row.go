package event

import (
	"cmp"
	"slices"
	"strings"

	"github.com/georefresh/georefresh/internal/record"
)

// style is how a row was written.
type style int

const (
	byHand style = iota
	// byConnect is Kafka Connect's way, which writes every column, and has encodings of its own.
	byConnect
)

// plain reads a row that has its geometry among its fields.
func (d *Decoder) plain(m message, row object, s style) record.Record {
	r := record.Record{Whole: s == byConnect}
	columns, err := d.takeGeometry(&r, d.columns(row), row, s)
	if err != nil {
		r.Problem = err.Error()
	}
	d.fill(&r, m, columns, s)
	return r
}

// columns returns those of source.kafka.fields, and then the members that no path begins with.
func (d *Decoder) columns(row object) object {
	if len(d.mapped) == 0 {
		return row
	}
	columns, rest := make(object, 0, len(row)+len(d.mapped)), slices.Clone(row)
	for _, column := range d.mapped {
		path := d.settings.Kafka.Fields[column]
		v, _ := row.at(path)
		v.Name = column
		columns = append(columns, v)
		first, _, _ := strings.Cut(path, ".")
		rest = slices.DeleteFunc(rest, func(v value) bool {
			return strings.EqualFold(v.Name, first) || strings.EqualFold(v.Name, path) || strings.EqualFold(v.Name, column)
		})
	}
	return append(columns, rest...)
}

// fill gives a record its fields, the key's among them, and its version.
func (d *Decoder) fill(r *record.Record, m message, columns object, s style) {
	r.Fields = make([]record.Field, 0, len(columns))
	for _, v := range columns {
		f, err := d.field(v, s)
		if err != nil {
			r.Problem = cmp.Or(r.Problem, err.Error())
			continue
		}
		r.Fields = append(r.Fields, f)
	}
	if !d.hasKey(*r) {
		d.addKey(r, m.key, s)
	}
	if name := d.settings.Version; name != "" && !columns.has(name) {
		if v, _ := m.envelope.at(name); !v.Null {
			r.Version = v.Field
			r.Version.Name = name
		}
	}
}

// deletion reads the delete of a row, of which there may be little or nothing.
func (d *Decoder) deletion(m message, row object, s style) record.Record {
	old := d.plain(m, row, s)
	if i := fieldIndex(old, d.settings.Version); s == byConnect && i >= 0 && (!isFull(old) || isZero(old.Fields[i])) {
		// That version is made up, and would have the delete ignored as an old one.
		old.Fields = slices.Delete(old.Fields, i, i+1)
	}
	return d.asDelete(m, old)
}

func isZero(f record.Field) bool {
	return strings.Trim(strings.TrimPrefix(f.Text, "1970-01-01"), "0.:TZ ") == ""
}

// asDelete keeps the key and the version. Without a key it keeps all, by which a row may be keyed too.
func (d *Decoder) asDelete(m message, old record.Record) record.Record {
	old.Delete, old.Whole, old.KeepGeometry = true, false, false
	if len(d.key) == 0 || !d.hasKey(old) {
		if old.Problem != "" || len(old.Fields) == 0 {
			old.Problem = d.noKey(m.key)
		}
		return old
	}
	old.Geometry, old.Problem, old.Raw = "", "", nil
	old.Fields = slices.DeleteFunc(old.Fields, func(f record.Field) bool {
		named := func(name string) bool { return strings.EqualFold(name, f.Name) }
		return f.Null || !named(d.settings.Version) && !slices.ContainsFunc(d.key, named)
	})
	return old
}

func fieldIndex(r record.Record, name string) int {
	return slices.IndexFunc(r.Fields, func(f record.Field) bool { return name != "" && strings.EqualFold(f.Name, name) })
}
