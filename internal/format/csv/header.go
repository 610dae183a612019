package csv

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/format/spatial"
)

// headBytes is how much of a file the header is looked for in.
const headBytes = 1 << 20

// header says how a file's rows are laid out, and where they start.
type header struct {
	separator byte
	names     []string // "" for a column that has none
	geometry  spatial.Columns
	line      int64
	padded    bool
	// used is the width up to the last name. usualWidth is that of most rows, which may end in empty cells too.
	used, usualWidth int

	rowsOffset, rowsLine int64

	rank int
	// fault is why this line will not do, if no other is better.
	fault error
}

var separatorLine = regexp.MustCompile(`^(?i)"?sep=([^\r\n"[:^ascii:]])"?[,;\t]*[\r\n]`)

// findHeader tries each separator on each of the first lines. The header is
// the fullest line above the data that names a geometry.
func findHeader(open opener, s config.Source) (*header, error) {
	head, err := readHead(open)
	if err != nil {
		return nil, err
	}
	separators := "\t,;|" // a file of one column is best not split at its commas
	if declared := s.CSV.SeparatorByte(); declared != 0 {
		separators = string(declared)
	} else if m := separatorLine.FindStringSubmatch(head); m != nil {
		separators = m[1]
	}
	var best *header
	for _, separator := range []byte(separators) {
		if h := bestHeader(head, separator, s); h != nil && (best == nil || h.rank > best.rank) {
			best = h
		}
	}
	switch {
	case best == nil && s.CSV.Header > 0:
		return nil, fault.Permanentf("correct source.csv.header", "line %d is no header", s.CSV.Header)
	case best == nil:
		return nil, fault.Permanentf("export it again; a layer with no features still has a header", "the file is empty")
	case best.fault != nil:
		return nil, best.fault
	}
	best.usualWidth = usualWidth(head[best.rowsOffset:], best.separator)
	return best, nil
}

func readHead(open opener) (string, error) {
	text, err := open()
	if err != nil {
		return "", err
	}
	defer text.Close()
	head, err := io.ReadAll(io.LimitReader(text, headBytes))
	return string(head), err
}

func bestHeader(head string, separator byte, s config.Source) (best *header) {
	lines := newScanner(strings.NewReader(head), separator, 1)
	for lines.line <= config.MaxHeaderLine {
		offset := lines.offset
		r, err := lines.next()
		if err != nil || best != nil && best.fault == nil && best.holdsGeometry(r) {
			break
		}
		if r.used == 0 || s.CSV.Header > 0 && r.line != int64(s.CSV.Header) || r.line == 1 && separatorLine.MatchString(head) {
			continue
		}
		h := asHeader(r, s)
		h.separator, h.rowsOffset, h.rowsLine = separator, lines.offset, lines.line
		switch {
		case len(s.CSV.Names) > 0 && s.CSV.Header == 0:
			if isRemark(r) {
				continue
			}
			h.rowsOffset, h.rowsLine, h.padded = offset, r.line, false
			return h
		case r.used > maxCells:
			h.fault = tooWide(r.line)
		case !r.ended && h.fault == nil:
			h.fault = cutOff(r.line, "the header has no line end")
		}
		if best == nil || h.rank > best.rank {
			best = h
		}
	}
	return best
}

// asHeader ranks a line by whether it names a geometry, then by its number of
// names, and then by lesser signs.
func asHeader(r *row, s config.Source) *header {
	const namesGeometry, perName, noRemark, isSplit = 1 << 20, 4, 2, 1
	h := &header{line: r.line}
	for _, c := range r.cells {
		name := cleanName(c.text)
		h.names = append(h.names, name)
		h.padded = h.padded || !c.quoted && c.text != strings.TrimSpace(c.text)
		if name != "" {
			h.rank += perName
			h.used = len(h.names)
		}
	}
	if name := strings.TrimLeft(h.names[0], "# "); !strings.HasPrefix(r.raw, "#") {
		h.rank += noRemark
	} else if name != "" && !strings.Contains(name, " ") { // a header that is written as a comment
		h.names[0] = name
	}
	if r.width > 1 {
		h.rank += isSplit
	}
	if len(s.CSV.Names) > 0 {
		h.names, h.used = slices.Clone(s.CSV.Names), len(s.CSV.Names)
	}
	var err error
	if h.geometry, err = spatial.Find(h.names, s); err != nil {
		h.fault = fmt.Errorf("line %d: %w", r.line, err)
	}
	if !errors.Is(err, spatial.ErrNone) {
		h.rank += namesGeometry
	}
	return h
}

func cleanName(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' })
}

// firstOfGeometry returns the position of the geometry's only column, or of its longitude.
func (h *header) firstOfGeometry() int { return max(h.geometry.Text, h.geometry.Longitude) }

func (h *header) holdsGeometry(r *row) bool {
	i := h.firstOfGeometry()
	return i < len(r.cells) && r.width >= h.used && strings.ContainsAny(r.cells[i].text, "0123456789")
}

func usualWidth(rows string, separator byte) (usual int) {
	const sample = 100
	lines, counts := newScanner(strings.NewReader(rows), separator, 1), map[int]int{}
	for range sample {
		r, err := lines.next()
		if err != nil {
			break
		} else if r.used == 0 {
			continue
		}
		if counts[r.width]++; counts[r.width] > counts[usual] {
			usual = r.width
		}
	}
	return usual
}
