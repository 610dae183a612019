package pg

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
)

// Parse reads a key value as people type it: one word for each column. Those of several columns may
// also come as one word, in a JSON array or as they are listed, such as (GB, 7). Only JSON has NULL.
func (k Key) Parse(words []string) (value string, err error) {
	parts := make([]*string, len(words))
	for i, word := range words {
		if !utf8.ValidString(word) {
			return "", fmt.Errorf("the key %q is not UTF-8", word)
		}
		parts[i] = &word
	}
	if len(words) == 1 && len(k) > 1 {
		parts = splitKey(words[0])
	}
	if len(parts) != len(k) {
		return "", fmt.Errorf("the key is made of %s; give one value for each of these columns, not %d", Quoted(k.Names()), len(parts))
	}
	return Array(parts), nil
}

func splitKey(text string) (parts []*string) {
	var elements []json.RawMessage
	if json.Unmarshal([]byte(text), &elements) == nil {
		for _, element := range elements {
			var part *string
			if json.Unmarshal(element, &part) != nil { // a number keeps all its digits
				part = new(string(element))
			}
			parts = append(parts, part)
		}
		return parts
	}
	if strings.HasPrefix(text, "(") && strings.HasSuffix(text, ")") {
		text = text[1 : len(text)-1]
	}
	for part := range strings.SplitSeq(text, ",") {
		parts = append(parts, new(strings.TrimSpace(part)))
	}
	return parts
}

// Canonical returns a key value as its columns' types spell it, such as 7 for 007.
// A value that they refuse leaves the transaction usable.
func (k Key) Canonical(ctx context.Context, tx pgx.Tx, value string) (canonical string, err error) {
	err = pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) error {
		columns := List(k, func(_ int, c Column) string { return Name(c.Name) })
		return tx.QueryRow(ctx, fmt.Sprintf("SELECT %s FROM (SELECT %s) k (%s)", k.Text("k"), k.Typed("$1::text"), columns), value).Scan(&canonical)
	})
	return canonical, err
}
