package geojson

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/record"
)

const sendWhole = "wait until it is written whole, or have it sent again"

// badLine returns the length of the line on which a value begins that has no proper
// end. It refuses the file unless the next value is sure to begin after that line, since
// a guess could lose features, and a snapshot would then delete their rows.
func (r *reader) badLine(cause error, outermost bool) (int, error) {
	n := r.until(0, endsLine)
	following := r.until(n, func(c byte) bool { return c > ' ' })
	last := !r.has(following)
	begun := r.rest[0] == '{' || r.rest[0] == 0 // zeros are room that a download has yet to fill

	switch {
	case n > record.MaxBytes:
	case last && begun && r.byLine:
		cause = errCutOff
	case r.byLine && (last || r.rest[following] != '"'):
		return n, nil
	case outermost && r.collections == 0 && r.featureLineAt(following):
		return n, nil
	}

	remedy := "correct the file, or source.format"
	switch {
	case errors.Is(cause, errCutOff):
		return 0, fault.Permanentf(sendWhole, "%s is cut off within the value that begins at line %d", r.in.Name, r.line)
	case errors.Is(cause, errTooLarge):
		remedy = "simplify or split that feature"
	case errors.Is(cause, errUnbalanced) && r.rest[0] != '{':
		cause = fmt.Errorf("it begins with %s, which is no GeoJSON", brief(r.rest[:n]))
	}
	return 0, fault.Permanentf(remedy, "the value at line %d of %s cannot be read: %w", r.line, r.in.Name, cause)
}

// featureLineAt reports whether a line of GeoJSON Lines begins at rest[i].
func (r *reader) featureLineAt(i int) bool {
	if !r.has(i) || r.rest[i] != '{' || !endsLine(r.rest[i-1]) {
		return false
	}
	end := r.until(i, endsLine)
	line := bytes.TrimSpace(r.rest[i:end])
	_, meant := r.parser.feature(line, 0, nil)
	return meant && line[len(line)-1] == '}'
}

// alone reports whether the line ends after rest[n-1], but for a comma.
func (r *reader) alone(n int) bool {
	n = r.until(n, func(c byte) bool { return c != ' ' && c != '\r' && c != ',' })
	return r.has(n) && endsLine(r.rest[n])
}
