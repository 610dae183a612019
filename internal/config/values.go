package config

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // CRON_TZ must be checked alike on every machine

	"github.com/dustin/go-humanize"
	"github.com/jackc/pgx/v5"
	"github.com/robfig/cron/v3"
)

// MaxName is the longest name, in bytes, that PostgreSQL keeps whole.
const MaxName = 63

// Table is a table's name. Schema is empty where the search path decides.
type Table struct {
	Schema, Name string
}

const namePattern = `("(?:[^"\x00]|"")+"|[\pL_][\pL\pN_$]*)`

var tablePattern = regexp.MustCompile(`^\s*(?:` + namePattern + `\s*\.\s*)?` + namePattern + `\s*$`)

// UnmarshalText reads a name as SQL writes it.
func (t *Table) UnmarshalText(text []byte) error {
	match := tablePattern.FindStringSubmatch(string(text))
	if match == nil {
		return fmt.Errorf(`%q is not a table's name; write it as in SQL, such as public.roads or public."Roads 2"`, text)
	}
	t.Schema, t.Name = unquote(match[1]), unquote(match[2])
	if len(t.Schema) > MaxName || len(t.Name) > MaxName {
		return fmt.Errorf("%q has a name of over %d bytes", text, MaxName)
	}
	return nil
}

func unquote(name string) string {
	if inner, quoted := strings.CutPrefix(name, `"`); quoted {
		return strings.ReplaceAll(strings.TrimSuffix(inner, `"`), `""`, `"`)
	}
	return strings.Map(func(r rune) rune { // PostgreSQL folds ASCII letters only
		if 'A' <= r && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, name)
}

// MarshalText is the inverse of UnmarshalText.
func (t Table) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// SQL returns the name quoted for use in a statement.
func (t Table) SQL() string {
	if t.Schema == "" {
		return pgx.Identifier{t.Name}.Sanitize()
	}
	return pgx.Identifier{t.Schema, t.Name}.Sanitize()
}

var plainName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)

// String returns the name as people write it, with no needless quotes.
func (t Table) String() string {
	var parts []string
	for _, part := range []string{t.Schema, t.Name} {
		if plainName.MatchString(part) {
			parts = append(parts, part)
		} else if part != "" {
			parts = append(parts, pgx.Identifier{part}.Sanitize())
		}
	}
	return strings.Join(parts, ".")
}

// Bytes is a size, written such as 64MB.
type Bytes int64

// UnmarshalText reads a size.
func (b *Bytes) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	if err != nil || n > math.MaxInt64 {
		return fmt.Errorf("%q is not a size, such as 64MB", text)
	}
	*b = Bytes(n)
	return nil
}

// Box is west, south, east and north, in degrees.
type Box []float64

// Check says what is wrong with a box, if anything.
func (b Box) Check() error {
	if len(b) == 4 && -180 <= b[0] && b[0] < b[2] && b[2] <= 180 && -90 <= b[1] && b[1] < b[3] && b[3] <= 90 {
		return nil
	}
	return errors.New("must be west, south, east and north in degrees, with west below east and south below north")
}

// Schedule is either an interval or a cron line. Its zero value means none.
type Schedule struct {
	Every    time.Duration
	Cron     string
	TimeZone string
	// Follow makes its runs follow the source.
	Follow bool
}

// UnmarshalText reads a duration, or a cron line with an optional CRON_TZ=.
func (s *Schedule) UnmarshalText(text []byte) error {
	line := strings.TrimSpace(string(text))
	if every, err := time.ParseDuration(strings.TrimPrefix(line, "@every ")); err == nil {
		if every < time.Second || every%time.Second != 0 {
			return fmt.Errorf("%q must be a whole number of seconds, and at least 1s", text)
		}
		*s = Schedule{Every: every}
		return nil
	}
	*s = Schedule{Cron: line}
	if rest, zoned := strings.CutPrefix(line, "CRON_TZ="); zoned {
		s.TimeZone, s.Cron, _ = strings.Cut(rest, " ")
		if _, err := time.LoadLocation(s.TimeZone); err != nil {
			return fmt.Errorf("%q is not a time zone, such as Europe/London", s.TimeZone)
		}
	}
	if strings.Contains(s.Cron, "=") {
		return fmt.Errorf("%q: a time zone goes first, as CRON_TZ=Europe/London", text)
	}
	if _, err := cron.ParseStandard(s.Cron); err != nil {
		return fmt.Errorf("%q is neither a duration, such as 5m, nor a cron line: %w", text, err)
	}
	return nil
}

// IsZero reports whether there is no schedule.
func (s Schedule) IsZero() bool { return s == Schedule{} }

func (s Schedule) String() string {
	switch {
	case s.Follow:
		s.Follow = false
		return "following, and restarted " + s.String()
	case s.Every != 0:
		return "every " + s.Every.String()
	case s.TimeZone != "":
		return "CRON_TZ=" + s.TimeZone + " " + s.Cron
	}
	return s.Cron
}
