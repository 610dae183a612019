package pg

import (
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"
)

// Key is the columns that identify a row.
//
// A key's value travels as the text of a text[], such as {7,"a b"}. That one
// form fits any number of columns of any type, NULLs included, and it is cast
// back to the columns' types wherever it is compared.
//
// A record that came without a key has NULL for each column, and then its place.
type Key []Column

// Columns lists the key's columns of the relation with that alias.
func (k Key) Columns(alias string) string {
	return List(k, func(_ int, c Column) string { return alias + "." + Name(c.Name) })
}

// Text is the SQL for a row's key value.
func (k Key) Text(alias string) string {
	return "ARRAY[" + List(k, func(_ int, c Column) string { return alias + "." + Name(c.Name) + "::text" }) + "]::text"
}

// Typed lists the parts of a key value, each cast to its column's type.
func (k Key) Typed(value string) string {
	return List(k, func(i int, c Column) string {
		return fmt.Sprintf("(%s::text[])[%d]::%s", value, i+1, c.KeyType())
	})
}

// Compare is the SQL that holds a row against a key value, with an operator
// such as = or >. An index on the key serves it.
func (k Key) Compare(alias, operator, value string) string {
	return fmt.Sprintf("(%s) %s (%s)", k.Columns(alias), operator, k.Typed(value))
}

// Whole is the SQL for "no part of the row's key is NULL". The planner has statistics for this form.
// It would take a function such as num_nulls to pass few rows, and scan the table for each page of keys.
func (k Key) Whole(alias string) string {
	sql := "true"
	for _, c := range k { // IS NOT NULL would look inside a composite value
		sql += " AND " + alias + "." + Name(c.Name) + " IS DISTINCT FROM NULL"
	}
	return "(" + sql + ")"
}

// Partial is the opposite of Whole. An index can serve it for a key of one column.
func (k Key) Partial(alias string) string {
	sql := "false"
	for _, c := range k {
		sql += " OR " + alias + "." + Name(c.Name) + " IS NULL"
	}
	return "(" + sql + ")"
}

// Nullable reports whether a part of the key may be NULL.
func (k Key) Nullable() bool {
	for _, c := range k {
		if !c.NotNull {
			return true
		}
	}
	return false
}

// Names returns the columns' names.
func (k Key) Names() []string {
	names := make([]string, len(k))
	for i, c := range k {
		names[i] = c.Name
	}
	return names
}

// ShowKey turns a key value into what people and JSON expect: a string for a
// key of one column, and a list of strings for a composite one. NULL is nil.
func ShowKey(value string) any {
	var parts []*string
	if err := pgtype.NewMap().Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, []byte(value), &parts); err != nil {
		return value
	}
	shown := make([]any, len(parts))
	for i, part := range parts {
		if part != nil {
			shown[i] = *part
		}
	}
	if len(shown) == 1 {
		return shown[0]
	}
	return shown
}

// Show is [ShowKey] for a dead letter. It gives nil for a record without a key, whose reason names its place.
func (k Key) Show(value string) any {
	shown := ShowKey(value)
	if parts, _ := shown.([]any); len(parts) == len(k)+1 && parts[0] == nil {
		return nil
	}
	return shown
}

// Array returns the text that PostgreSQL gives a text[] of these values.
func Array(values []*string) string {
	text := append(make([]byte, 0, 256), '{')
	for i, value := range values {
		if i > 0 {
			text = append(text, ',')
		}
		switch {
		case value == nil:
			text = append(text, "NULL"...)
		case needsQuotes(*value):
			text = append(append(append(text, '"'), arrayEscapes.Replace(*value)...), '"')
		default:
			text = append(text, *value...)
		}
	}
	return string(append(text, '}'))
}

var arraySyntax = [256]bool{'{': true, '}': true, ',': true, '"': true, '\\': true, ' ': true, '\t': true, '\n': true, '\r': true, '\v': true, '\f': true}

func needsQuotes(element string) bool {
	for i := range len(element) {
		if arraySyntax[element[i]] {
			return true
		}
	}
	return element == "" || strings.EqualFold(element, "NULL")
}

var arrayEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
