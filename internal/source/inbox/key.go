package inbox

import (
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/record"
)

// maxKey keeps a key within what an index takes.
const maxKey = 2000

// identify gives an entry its key, in the text that the target will have for it.
func (s *shape) identify(e *entry) {
	if s.ByContent && (e.problem == "" || e.geometry != "" || slices.ContainsFunc(e.values, func(v *string) bool { return v != nil })) {
		e.set(s.Key[0], new(s.hashContent(e)))
	}
	parts := make([]*string, len(s.Key))
	for i, at := range s.Key {
		c, value := s.Columns[at], e.value(at)
		if value == nil {
			e.refuse("it has no value for the key %q", c.Name)
			e.keyless = true
			continue
		}
		parts[i] = new(record.Canonical(*value, c.typ()))
		if *parts[i] == "" && c.typ() != record.Text {
			e.refuse("the value %q of %q cannot be a key", cut(*value, 80), c.Name)
			e.keyless = true
		} else if !e.keyless {
			e.values[at] = parts[i]
		}
	}
	if e.key = pg.Array(parts); len(e.key) > maxKey {
		e.refuse("its key has over %d bytes", maxKey)
		e.keyless = true
	}
	if e.keyless {
		s.orphan(e)
	}
}

// orphan files an entry under its place, as a dead letter that no row of the target can match.
func (s *shape) orphan(e *entry) {
	place := e.place
	place.Source = cut(clean(place.Source), maxKey/2)
	e.key = pg.Array(append(make([]*string, len(s.Key)), new(place.String())))
	e.keyless, e.gone, e.kept, e.keepsGeometry, e.lacking, e.version = true, false, nil, false, nil, ""
}

func (s *shape) hashContent(e *entry) string {
	h := xxh3.New()
	for at, c := range s.Columns {
		if value := e.value(at); value != nil && c.Hashed && at != s.Key[0] {
			text := *value
			if c.Type != record.Text { // whichever way it is spelt, and whatever the column has widened to
				if rank := record.Rank(record.Field{Text: text}); rank != "" {
					text = rank
				}
			}
			fmt.Fprintf(h, "%d %d %s", at, len(text), text)
		}
	}
	_, _ = h.WriteString(e.geometry)
	sum := h.Sum128().Bytes()
	return hex.EncodeToString(sum[:])
}

// filled leaves out the NULLs at the end, so that a new column changes no row that lacks it.
func (e *entry) filled() []*string {
	n := len(e.values)
	for n > 0 && e.values[n-1] == nil {
		n--
	}
	return e.values[:n]
}

// row returns the entry's values as a text[], and a digest of all that it holds.
func (e *entry) row() (values string, digest int64) {
	if e.gone {
		return "", 0
	}
	values = pg.Array(e.filled())
	return values, int64(xxh3.HashStringSeed(e.geometry, xxh3.HashStringSeed(e.problem, xxh3.HashString(values))))
}
