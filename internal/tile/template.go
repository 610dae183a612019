package tile

import (
	"errors"
	"strconv"
	"strings"
)

// Template is a URL or a path with {z}, {x} and {y} in it. {-y} counts rows from the south, as TMS does.
type Template string

// Check says what the template lacks.
func (p Template) Check() error {
	has := func(name string) bool { return strings.Contains(string(p), name) }
	if !has("{z}") || !has("{x}") || !has("{y}") && !has("{-y}") {
		return errors.New("must have {z}, {x} and {y} in it, or {-y} for rows that count from the south")
	}
	if strings.ContainsAny(p.Of(Tile{}), "{}") {
		return errors.New("may have no placeholder but {z}, {x}, {y} and {-y}")
	}
	return nil
}

// Of fills the template in.
func (p Template) Of(t Tile) string {
	s := strings.ReplaceAll(string(p), "{z}", strconv.Itoa(t.Z))
	s = strings.ReplaceAll(s, "{x}", strconv.Itoa(t.X))
	s = strings.ReplaceAll(s, "{y}", strconv.Itoa(t.Y))
	return strings.ReplaceAll(s, "{-y}", strconv.Itoa(1<<t.Z-1-t.Y))
}
