package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/georefresh/georefresh/internal/secret"
)

const maxFileSize = 16 << 20

// Error lists all that is wrong with a configuration.
type Error struct {
	Path     string
	Problems []Problem
}

// Problem is one mistake. Line is 0 where it has no place in the file.
type Problem struct {
	Line int
	Text string
}

func (e *Error) Error() string {
	lines := make([]string, len(e.Problems))
	for i, p := range e.Problems {
		lines[i] = fmt.Sprintf("%s: %s", e.Path, p.Text)
		if p.Line > 0 {
			lines[i] = fmt.Sprintf("%s: line %d: %s", e.Path, p.Line, p.Text)
		}
	}
	return secret.Scrub(strings.Join(lines, "\n"))
}

// Find returns the file to use: the one given, or else the one that
// GEOREFRESH_CONFIG names, or else georefresh.yml.
func Find(given string) string {
	return cmp.Or(given, os.Getenv("GEOREFRESH_CONFIG"), "georefresh.yml")
}

// Load reads and checks a file. Any error is an [*Error].
func Load(path string) (*Config, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, failure(path, "no such file; write one with `georefresh init`, or name one with --config")
	case err != nil:
		return nil, failure(path, err.Error())
	case info.Size() > maxFileSize:
		return nil, failure(path, "the file is over 16 MiB")
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, failure(path, err.Error())
	}
	c, err := Parse(path, text)
	if err != nil {
		return nil, err
	}
	c.Modified = info.ModTime()
	return c, nil
}

// Parse checks text as the contents of the file at path. Any error is an [*Error].
func Parse(path string, text []byte) (*Config, error) {
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, failure(path, err.Error())
	}
	root, err := document(text)
	if err != nil {
		return nil, failure(path, strings.TrimPrefix(err.Error(), "yaml: "))
	}

	c := defaultConfig(path)
	r := &reader{lines: map[string]int{}, expanded: map[*yaml.Node]bool{}}
	r.walk(root, reflect.TypeFor[Config](), "")
	if len(r.problems) == 0 {
		if err := root.Decode(c); err != nil {
			return nil, failure(path, strings.TrimPrefix(err.Error(), "yaml: "))
		}
		c.derive(folder)
		r.deriveLayers(c, folder)
		r.validate(c)
		r.layers(c)
	}
	if len(r.problems) > 0 {
		slices.SortStableFunc(r.problems, func(a, b Problem) int { return a.Line - b.Line })
		return nil, &Error{Path: path, Problems: r.problems}
	}
	return c, nil
}

// document parses the file's one YAML document.
func document(text []byte) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var first, second yaml.Node
	if err := decoder.Decode(&first); errors.Is(err, io.EOF) {
		return nil, errors.New("the file is empty; write one with `georefresh init`")
	} else if err != nil {
		return nil, hint(err, text)
	}
	if err := decoder.Decode(&second); err == nil && second.Content[0].Tag != nullTag {
		return nil, fmt.Errorf("line %d: a second YAML document begins here, and the file may have only one", second.Line)
	} else if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return first.Content[0], nil
}

// slips are the usual causes of a syntax error, which the parser's message does not name.
var slips = []struct {
	pattern *regexp.Regexp
	says    string
}{
	{regexp.MustCompile("(?m)^```"), "is a Markdown fence; delete it"},
	{regexp.MustCompile(`(?m)^ *\t`), "is indented with a tab; use spaces"},
	{regexp.MustCompile(`\x{a0}`), "has a non-breaking space; use a plain one"},
	{regexp.MustCompile(`[{\[,](?:[^"'\n]*)\$\{`), `has a variable inside {} or [], where a variable needs quotes: "${NAME}"`},
	{regexp.MustCompile(`(?m)^[^#\n]*?[{\[] *(?:\w+: [^"'#\n]*?)?\w+://[^"'\s]*\{z\}`), "has a tile URL inside {} or [], where it needs quotes"},
}

// starredSecret is read as an alias, whose name the parser's message would quote.
var starredSecret = regexp.MustCompile(`(?i)(?:token|secret|password|key|authorization): +\*([\w-]+)`)

func hint(err error, text []byte) error {
	for _, at := range starredSecret.FindAllSubmatchIndex(text, -1) {
		if strings.Contains(err.Error(), "'"+string(text[at[2]:at[3]])+"'") {
			return fmt.Errorf("line %d: a value begins with *, and names no anchor; put it in quotes", 1+bytes.Count(text[:at[0]], []byte("\n")))
		}
	}
	for _, slip := range slips {
		if at := slip.pattern.FindIndex(text); at != nil {
			return fmt.Errorf("%w (line %d %s)", err, 1+bytes.Count(text[:at[0]], []byte("\n")), slip.says)
		}
	}
	return err
}

func failure(path, text string) error {
	return &Error{Path: path, Problems: []Problem{{Text: text}}}
}
