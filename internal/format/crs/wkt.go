package crs

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/georefresh/georefresh/internal/record"
)

// node is an element of well-known text, as in UNIT["metre",1,AUTHORITY["EPSG","9001"]].
// Its methods work on nil, which stands for one that is not there.
type node struct {
	keyword  string
	values   []string
	children []*node
}

// parse returns the first element of a text, or nil. What follows it is left
// alone, since that is where Esri puts a vertical CRS.
func parse(text string) *node {
	p := parser{rest: strings.TrimPrefix(text, "\ufeff")}
	return p.element(p.value(), 0)
}

type parser struct{ rest string }

func (p *parser) element(keyword string, depth int) *node {
	if depth > record.MaxDepth || !p.take("[(") {
		return nil
	}
	n := &node{keyword: strings.ToUpper(keyword)}
	for more := true; more; more = p.take(",") {
		if value := p.value(); !p.at("[(") {
			n.values = append(n.values, value)
		} else if child := p.element(value, depth+1); child != nil {
			n.children = append(n.children, child)
		} else {
			return nil
		}
	}
	if !p.take("])") {
		return nil
	}
	return n
}

// value reads a keyword, a number or a quoted text, in which a quote is written twice.
func (p *parser) value() string {
	if !p.take(`"`) {
		end := strings.IndexAny(p.rest, `[](),"`)
		if end < 0 {
			end = len(p.rest)
		}
		word := p.rest[:end]
		p.rest = p.rest[end:]
		return strings.TrimSpace(word)
	}
	var text strings.Builder
	for {
		part, rest, _ := strings.Cut(p.rest, `"`)
		text.WriteString(part)
		var doubled bool
		if p.rest, doubled = strings.CutPrefix(rest, `"`); !doubled {
			return text.String()
		}
		text.WriteByte('"')
	}
}

func (p *parser) at(marks string) bool {
	p.rest = strings.TrimLeftFunc(p.rest, unicode.IsSpace)
	return p.rest != "" && strings.IndexByte(marks, p.rest[0]) >= 0
}

func (p *parser) take(marks string) bool {
	found := p.at(marks)
	if found {
		p.rest = p.rest[1:]
	}
	return found
}

func (n *node) is(keywords ...string) bool { return n != nil && slices.Contains(keywords, n.keyword) }

func (n *node) all(keywords ...string) (found []*node) {
	if n == nil {
		return nil
	}
	for _, child := range n.children {
		if child.is(keywords...) {
			found = append(found, child)
		}
	}
	return found
}

func (n *node) child(keywords ...string) *node {
	if found := n.all(keywords...); found != nil {
		return found[0]
	}
	return nil
}

func (n *node) text(i int) string {
	if n == nil || i >= len(n.values) {
		return ""
	}
	return n.values[i]
}

// number returns NaN for what is no number, so that it equals nothing.
func (n *node) number(i int) float64 {
	f, err := strconv.ParseFloat(n.text(i), 64)
	if err != nil {
		return math.NaN()
	}
	return f
}

// authority returns who has given the element a code, and that code, or 0.
func (n *node) authority() (name string, code int64) {
	id := n.child("AUTHORITY", "ID")
	code, _ = strconv.ParseInt(id.text(1), 10, 64)
	return id.text(0), code
}
