package config

import (
	"cmp"
	"net/url"
	"path/filepath"
	"strings"
)

// What a file holds.
const (
	ContentsSnapshot = "snapshot"
	ContentsChanges  = "changes"
)

// HTTP says how to ask for a file's URL.
type HTTP struct {
	Token Secret `yaml:"token"`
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
	return u.Scheme + "://" + u.Host + u.Path
}

func (s *Source) deriveFiles(folder string) {
	s.Contents = cmp.Or(s.Contents, ContentsSnapshot)
	if !s.IsURL() && !filepath.IsAbs(s.Files) {
		s.Files = filepath.Join(folder, s.Files)
	}
}

func (r *reader) files(at string, s Source) {
	r.required(at+".files", s.Files)
	r.oneOf(at+".contents", s.Contents, ContentsSnapshot, ContentsChanges)
	r.csv(at, s)
}
