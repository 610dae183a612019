package scaffold

import (
	"bytes"
	"embed"
	"regexp"
	"strconv"
	"strings"
	"text/template"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pg"
)

// file is what goes into the configuration.
type file struct {
	Database       address
	SourceDatabase *address // nil if it is the same
	Name           string
	Source         config.Source
	Target         config.Target

	// The rest is for a source of files.
	Files         *address
	TokenVariable string
	Columns       []pg.Column // in the source's order
	CountedKey    bool
}

//go:embed *.yml.tmpl
var templates embed.FS

var fileTemplate = template.Must(template.New("georefresh.yml.tmpl").Funcs(template.FuncMap{"scalar": scalar}).ParseFS(templates, "*"))

func (f *file) render() ([]byte, error) {
	var text bytes.Buffer
	err := fileTemplate.Execute(&text, f)
	return text.Bytes(), err
}

var (
	variable = regexp.MustCompile(`\$\{[A-Za-z_][A-Za-z0-9_]*\}`)
	plain    = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.-]*$`)
	keyword  = regexp.MustCompile(`^(?i:null|true|false)$`)
)

// scalar writes text as a value that reads back the same, also inside a [list].
func scalar(text string) string {
	text = variable.ReplaceAllString(text, "$$$0")
	switch {
	case plain.MatchString(text) && !keyword.MatchString(text):
		return text
	case strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }):
		return strconv.Quote(text) // YAML has all of Go's escapes
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}
