package pg_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/georefresh/georefresh/internal/pg"
)

func TestParseKey(t *testing.T) {
	one, two := pg.Key{{Name: "id"}}, pg.Key{{Name: "country"}, {Name: "n"}}
	for _, c := range []struct {
		key   pg.Key
		words []string
		want  string // "" for an error
	}{
		{one, []string{`["a, b"]`}, `{"[\"a, b\"]"}`},
		{one, []string{""}, `{""}`},
		{one, []string{"NULL"}, `{"NULL"}`},
		{one, []string{"a", "b"}, ""},
		{one, []string{"\xff"}, ""},
		{two, []string{"a,b", " 7"}, `{"a,b"," 7"}`},
		{two, []string{"GB,7"}, `{GB,7}`},
		{two, []string{"(GB, 7)"}, `{GB,7}`},
		{two, []string{`[null, 12345678901234567890]`}, `{NULL,12345678901234567890}`},
		{two, []string{"GB"}, ""},
	} {
		got, err := c.key.Parse(c.words)
		assert.Equal(t, c.want, got, "%q", c.words)
		assert.Equal(t, c.want == "", err != nil, "%q", c.words)
	}
}
