package files

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/georefresh/georefresh/internal/format/geojson"
	"github.com/georefresh/georefresh/internal/record"
)

var (
	// operationColumns are looked for in this order, unless source.operation names one.
	operationColumns = []string{"_op", "_deleted", "op"}

	deletes = []string{"delete", "deleted", "d", "del", "remove", "removed"}
	writes  = []string{
		"", "upsert", "insert", "inserted", "i", "update", "updated", "u", "create", "created", "c",
		"add", "added", "a", "modify", "modified", "m", "change", "changed", "replace", "new",
	}
	yes = []string{"true", "t", "yes", "y", "1"}
	no  = []string{"false", "f", "no", "n", "0"}
)

// markingDeletes takes the operation's column out of each record, and makes the record a delete if it says so.
func markingDeletes(column string, each func(record.Record) error) func(record.Record) error {
	names := operationColumns
	if column != "" {
		names = []string{strings.TrimSpace(column)}
	}
	var others []record.Field // a format may count on finding its own slice as it left it
	return func(r record.Record) error {
		for _, name := range names {
			if i := slices.IndexFunc(r.Fields, func(f record.Field) bool { return strings.EqualFold(strings.TrimSpace(f.Name), name) }); i >= 0 {
				operate(&r, r.Fields[i])
				others = append(append(others[:0], r.Fields[:i]...), r.Fields[i+1:]...)
				r.Fields = others
				break
			}
		}
		return each(r)
	}
}

func operate(r *record.Record, operation record.Field) {
	word, name := record.Fold(operation.Text), record.Fold(operation.Name)
	// Only a column such as is_deleted says what its "true" means.
	flag := strings.Contains(name, "del") || strings.Contains(name, "remov")
	switch {
	case slices.Contains(deletes, word), flag && slices.Contains(yes, word):
		if r.Problem == geojson.NoGeometry {
			r.Problem, r.Raw = "", nil
		}
		r.Delete = r.Problem == ""
	case slices.Contains(writes, word), flag && slices.Contains(no, word):
	default:
		r.Problem = cmp.Or(r.Problem, fmt.Sprintf("its %q is %.40q, which is neither delete nor insert, update or upsert; "+
			"if that column is data, name another as source.operation", operation.Name, operation.Text))
	}
}
