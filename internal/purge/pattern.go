package purge

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/georefresh/georefresh/internal/tile"
)

// The patterns made here mean the same to Go and to PCRE.

var quotedPlaceholder = regexp.MustCompile(`\\\{(z|x|y|-y)\\\}`)

// patternOf returns a template as a pattern, with each placeholder replaced by what fill gives for its name.
func patternOf(template tile.Template, fill func(name string) string) string {
	return quotedPlaceholder.ReplaceAllStringFunc(regexp.QuoteMeta(string(template)), func(quoted string) string {
		return fill(strings.Trim(quoted, `\{}`))
	})
}

// pattern matches the names of the block's tiles, and no others.
func (b block) pattern(template tile.Template) string {
	return patternOf(template, func(name string) string {
		if name == "z" {
			return strconv.Itoa(b.Z)
		}
		first := map[string]int{"x": b.X, "y": b.Y, "-y": 1<<b.Z - b.Y - b.side}[name]
		return numbers(first, first+b.side-1)
	})
}

// numbers returns a pattern for the numbers from first to last.
func numbers(first, last int) string {
	var runs []string
	for first <= last {
		// The next run is some leading digits, a range for one digit, and any digits after it.
		unit, free := 1, 0
		for first > 0 && first%(10*unit) == 0 && first+10*unit-1 <= last {
			unit, free = 10*unit, free+1
		}
		digit := first / unit % 10
		count := min(10-digit, (last-first+1)/unit)
		run := strconv.Itoa(first / unit)
		if count > 1 {
			run = fmt.Sprintf("%s[%d-%d]", run[:len(run)-1], digit, digit+count-1)
		}
		runs = append(runs, run+strings.Repeat(`\d`, free))
		first += count * unit
	}
	if len(runs) == 1 {
		return runs[0]
	}
	return "(?:" + strings.Join(runs, "|") + ")"
}

// namer reads a template's numbers back from a name.
type namer struct {
	pattern *regexp.Regexp
	names   []string // of the pattern's groups
}

// newNamer returns a namer for names that have the patterns before and after round the template.
func newNamer(before string, template tile.Template, after string) namer {
	var n namer
	n.pattern = regexp.MustCompile(before + patternOf(template, func(name string) string {
		n.names = append(n.names, name)
		return `(0|[1-9]\d{0,7})`
	}) + after)
	return n
}

// numbers returns the value of each placeholder, or false if the name does not fit.
func (n namer) numbers(name string) (map[string]int, bool) {
	match := n.pattern.FindStringSubmatch(name)
	if match == nil {
		return nil, false
	}
	values := map[string]int{}
	for i, name := range n.names {
		value, _ := strconv.Atoi(match[i+1]) // the pattern has seen to that
		if earlier, twice := values[name]; twice && earlier != value {
			return nil, false
		}
		values[name] = value
	}
	return values, values["z"] <= deepestZoom
}

// dirty reports whether a name is that of one of the set's tiles. The whole layer has every zoom.
func (n namer) dirty(set *tile.Set, name string) bool {
	values, ok := n.numbers(name)
	if !ok {
		return false
	}
	t := tile.Tile{Z: values["z"], X: values["x"], Y: values["y"]}
	if fromSouth, has := values["-y"]; has {
		t.Y = 1<<t.Z - 1 - fromSouth
	}
	return set.Contains(t) || set.All() && t.X>>t.Z == 0 && t.Y>>t.Z == 0
}
