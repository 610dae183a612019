package pg

import (
	"strings"

	"github.com/jackc/pgx/v5"
)

// Name quotes a name, or the parts of a qualified one.
func Name(parts ...string) string { return pgx.Identifier(parts).Sanitize() }

// Literal quotes a string where a statement takes no parameters. It does not
// depend on standard_conforming_strings.
func Literal(s string) string {
	quoted := "'" + strings.ReplaceAll(s, "'", "''") + "'"
	if strings.Contains(s, `\`) {
		return "E" + strings.ReplaceAll(quoted, `\`, `\\`)
	}
	return quoted
}

// Expression fences SQL from the configuration, which may end in a comment.
// An empty one is true.
func Expression(sql string) string {
	if strings.TrimSpace(sql) == "" {
		return "true"
	}
	return "(" + sql + "\n)"
}

// List renders each item and joins the results with commas.
func List[T any](items []T, render func(i int, item T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = render(i, item)
	}
	return strings.Join(parts, ", ")
}
