package config

import (
	"cmp"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/georefresh/georefresh/internal/secret"
)

// What a file holds.
const (
	ContentsSnapshot = "snapshot"
	ContentsChanges  = "changes"
)

// The formats of files.
const (
	FormatGeoJSON    = "geojson"
	FormatCSV        = "csv"
	FormatGeoPackage = "geopackage"
	FormatShapefile  = "shapefile"
)

// HTTP says how to ask for a file's URL.
type HTTP struct {
	User     string            `yaml:"user"`
	Password Secret            `yaml:"password"`
	Token    Secret            `yaml:"token"`
	Headers  map[string]string `yaml:"headers"`
}

// IsURL reports whether Files is a URL, and not a glob.
func (s Source) IsURL() bool {
	lower := strings.ToLower(s.Files)
	return strings.HasPrefix(lower, "http://") || strings.HasPrefix(lower, "https://")
}

func (s Source) shownFiles() string {
	if !s.IsURL() {
		return s.Files
	}
	u, err := url.Parse(s.Files)
	if err != nil {
		return "a URL"
	}
	return secret.Scrub(u.Scheme + "://" + u.Host + u.Path)
}

var globSpecial = regexp.MustCompile(`[*?[]`)

func (s *Source) deriveFiles(folder string) {
	s.Contents = cmp.Or(s.Contents, ContentsSnapshot)
	if s.Settle == nil {
		s.Settle = new(time.Second)
	}
	if s.IsURL() {
		s.Poll = cmp.Or(s.Poll, time.Minute)
		return
	}
	s.Poll = cmp.Or(s.Poll, time.Second)
	if !filepath.IsAbs(s.Files) && !strings.Contains(s.Files, "://") {
		s.Files = filepath.Join(globSpecial.ReplaceAllString(folder, "[$0]"), s.Files)
	}
}

func (r *reader) files(at string, s Source) {
	if r.required(at+".files", s.Files); s.Files == "" {
		return
	}
	r.oneOf(at+".contents", s.Contents, ContentsSnapshot, ContentsChanges)
	if s.Format != "" {
		r.oneOf(at+".format", s.Format, FormatGeoJSON, FormatCSV, FormatGeoPackage, FormatShapefile)
	}
	if s.Contents != ContentsChanges {
		r.absent(at, "goes only with `contents: changes`", "operation")
	}
	within(r, at+".poll", s.Poll, 10*time.Millisecond, week)
	within(r, at+".settle", *s.Settle, 0, time.Hour)
	r.csv(at, s)

	switch _, err := filepath.Match(s.Files, ""); {
	case s.IsURL():
		r.httpURL(at+".files", s.Files)
		r.absent(at, "does not go with a URL", "settle")
		r.http(at+".http", s.HTTP)
		return
	case strings.Contains(s.Files, "://"):
		r.reportf(at+".files", "must be a path, a glob, or an http or https URL")
	case err != nil:
		r.reportf(at+".files", "is not a valid glob, such as drop/*.csv; write [[] for a bracket")
	case strings.Contains(s.Files, "**"):
		r.reportf(at+".files", "cannot have **; write a * for each level of folders, as in drop/*/*.csv")
	}
	r.absent(at, "goes only with a URL", "http")
}

var httpToken = regexp.MustCompile("^[-0-9A-Za-z!#$%&'*+.^_`|~]+$")

// http quotes neither a value nor a bad name, which may be a whole "Name: value" line.
func (r *reader) http(at string, h HTTP) {
	if h.Token != "" {
		r.absent(at, "cannot be used together with `token`", "user", "password")
	} else if h.Password != "" {
		r.required(at+".user", h.User)
	}
	unfit := func(value string) bool {
		return strings.ContainsFunc(strings.TrimSpace(value), func(c rune) bool { return c < ' ' || c == 0x7F })
	}
	if unfit(string(h.Token)) {
		r.reportf(at+".token", "has a line break or a control character")
	}
	for name, value := range h.Headers {
		if !httpToken.MatchString(name) {
			r.reportf(at+".headers", "has a name with more than letters, digits and hyphens")
		} else if unfit(value) {
			r.reportf(at+".headers."+name, "has a line break or a control character")
		}
	}
}
