package config

import (
	"cmp"
	"encoding"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/georefresh/georefresh/internal/secret"
)

// wholeDays is the one form of a duration that Go lacks. Five digits cannot overflow it.
var wholeDays = regexp.MustCompile(`^(\d{1,5})d$`)

const (
	nullTag = "!!null"
	// maxNodes bounds the walk, since aliases can multiply a small file.
	maxNodes = 1_000_000
)

// reader holds a YAML tree against the Go types before it is decoded, so that
// each mistake is reported with its key and its line.
type reader struct {
	problems []Problem
	lines    map[string]int // by dotted path
	expanded map[*yaml.Node]bool
	nodes    int
}

// reportf records a problem with the key at path, on the line of that key or
// else of its nearest parent.
func (r *reader) reportf(path, format string, args ...any) {
	at := path
	for r.lines[at] == 0 && at != "" {
		at = at[:max(0, strings.LastIndexAny(at, ".["))]
	}
	text := cmp.Or(path, "the file") + ": " + fmt.Sprintf(format, args...)
	r.problems = append(r.problems, Problem{Line: r.lines[at], Text: text})
}

func (r *reader) walk(node *yaml.Node, t reflect.Type, path string) {
	if r.nodes++; r.nodes >= maxNodes {
		if r.nodes == maxNodes {
			r.reportf("", "has over %d values once its aliases are followed", maxNodes)
		}
		return
	}
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch {
	case node.Tag == nullTag && strings.HasSuffix(path, ")"):
		r.reportf(path, "has no value; if it is the end of some SQL, put that in quotes, since a comma ends a value inside {}")
	case node.Tag == nullTag:
		r.reportf(path, "has no value; give it one, or leave the key out")
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		r.scalar(node, t, path)
	case t == reflect.TypeFor[Expressions]():
		r.mapping(node, reflect.TypeFor[map[string]string](), path)
	case t.Kind() == reflect.Struct, t.Kind() == reflect.Map:
		r.mapping(node, t, path)
	case t.Kind() != reflect.Slice:
		r.scalar(node, t, path)
	case node.Kind != yaml.SequenceNode:
		r.reportf(path, "must be a list, written as [a, b]")
	default:
		for i, item := range node.Content {
			at := fmt.Sprintf("%s[%d]", path, i)
			r.lines[at] = item.Line
			r.walk(item, t.Elem(), at)
		}
	}
}

func (r *reader) mapping(node *yaml.Node, t reflect.Type, path string) {
	if node.Kind != yaml.MappingNode {
		r.reportf(path, "must be a mapping of keys to values")
		return
	}
	seen := map[string]bool{}
	for i := 0; i < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		if key.Tag == "!!merge" {
			r.merge(value, t, path)
			continue
		}
		at := strings.TrimPrefix(path+"."+key.Value, ".")
		r.lines[at] = key.Line
		noticeRunOn(key.Value)
		if field, known := fieldOf(t, key.Value); field == nil {
			r.reportf(at, "unknown key; the keys here are %s", strings.Join(known, ", "))
		} else if seen[key.Value] {
			r.reportf(at, "is given twice")
		} else {
			r.walk(value, field, at)
		}
		seen[key.Value] = true
	}
}

// merge follows `<<: *anchor`.
func (r *reader) merge(value *yaml.Node, t reflect.Type, path string) {
	if value.Kind != yaml.SequenceNode {
		r.walk(value, t, path)
		return
	}
	for _, item := range value.Content {
		r.walk(item, t, path)
	}
}

// fieldOf returns the type of a key's value, or nil and the keys that exist.
func fieldOf(t reflect.Type, key string) (field reflect.Type, known []string) {
	if t.Kind() == reflect.Map {
		return t.Elem(), nil
	}
	for f := range t.Fields() {
		if name := f.Tag.Get("yaml"); name == key && name != "-" {
			return f.Type, nil
		} else if name != "-" {
			known = append(known, name)
		}
	}
	return nil, known
}

func (r *reader) scalar(node *yaml.Node, t reflect.Type, path string) {
	if node.Kind != yaml.ScalarNode {
		r.reportf(path, "must be a single value")
		return
	}
	if !r.expand(node, path) {
		return
	}
	noticeSecrets(path, t, node.Value)
	if t == reflect.TypeFor[Secret]() && !r.expanded[node] {
		r.reportf(path, "is a secret, so it must come from the environment, as ${NAME}")
	}
	if kind := t.Kind(); kind == reflect.Int || kind == reflect.Int64 || kind == reflect.Float64 {
		node.Tag, node.Style = "", 0 // a number in quotes, or from a variable, is a number too
		if node.ShortTag() == nullTag {
			node.Tag = "!!str"
		}
	}
	value := reflect.New(t).Interface()
	err := node.Decode(value)
	_, ownError := value.(encoding.TextUnmarshaler)
	switch {
	case t == reflect.TypeFor[time.Duration]():
		if days := wholeDays.FindStringSubmatch(node.Value); days != nil {
			n, _ := strconv.Atoi(days[1])
			node.Value = fmt.Sprintf("%dh", 24*n)
		} else if _, err := time.ParseDuration(node.Value); err != nil {
			r.reportf(path, "%q is not a duration, such as 90s, 5m, 48h or 30d", node.Value)
		}
		node.Tag = "!!str" // a bare 0 is a duration too
	case err != nil && ownError:
		r.reportf(path, "%v", err)
	case err != nil && t.Kind() == reflect.Bool:
		r.reportf(path, "must be true or false, not %q", node.Value)
	case err != nil:
		r.reportf(path, "%q is not a number", node.Value)
	case (t.Kind() == reflect.Int || t.Kind() == reflect.Int64) && !ownError && node.ShortTag() != "!!int":
		r.reportf(path, "%q is not a whole number", node.Value)
	}
}

var variable = regexp.MustCompile(`\$?\$\{[A-Za-z_][A-Za-z0-9_]*\}`)

// expand replaces ${NAME} in one value. It runs after parsing, so that what a
// variable holds stays text and cannot change the file's structure.
func (r *reader) expand(node *yaml.Node, path string) bool {
	if r.expanded[node] || !variable.MatchString(node.Value) {
		return true
	}
	r.expanded[node] = true
	before := len(r.problems)
	node.Value = variable.ReplaceAllStringFunc(node.Value, func(ref string) string {
		if strings.HasPrefix(ref, "$$") {
			return ref[1:]
		}
		name := ref[2 : len(ref)-1]
		value, set := os.LookupEnv(name)
		if !set {
			r.reportf(path, "the environment variable %s is not set", name)
		}
		secret.Notice(name, value)
		return value
	})
	return len(r.problems) == before
}
