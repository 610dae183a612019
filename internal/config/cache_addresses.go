package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	// A tile's name must lead back to just one tile.
	runTogether = regexp.MustCompile(`\}\d*\{`)
	// A cache keys on the path as it is sent, and clients escape any other character.
	plainPath = regexp.MustCompile(`^/[-\w.~%!$&'()*+,;=:@/?{}]*$`)
)

// templates checks a key and its plural, of which one is required.
func (r *reader) templates(at, key, one string, more []string, check func(at, template string)) {
	r.required(at+"."+key, one+strings.Join(more, ""))
	for i, template := range slices.Concat([]string{one}, more) {
		place := fmt.Sprintf("%s.%ss[%d]", at, key, i-1)
		if i == 0 {
			if place = at + "." + key; one == "" {
				continue
			}
		}
		if check(place, template); runTogether.MatchString(template) {
			r.reportf(place, "needs more than digits between its placeholders")
		}
	}
}

func (r *reader) cacheURL(at, template string) {
	before := len(r.problems)
	r.tileURL(at, template)
	switch server, _, path := splitURL(template); {
	case len(r.problems) > before:
	case strings.Contains(server, "{"):
		r.reportf(at, "must have no placeholder in its host; list each host under urls")
	case !plainPath.MatchString(path):
		r.reportf(at, "must have a path that is percent-encoded, as a browser sends it")
	}
}

// publicURL checks a template that is sent to a CDN's API.
func (r *reader) publicURL(at, template string) {
	r.cacheURL(at, template)
	if server, _, _ := splitURL(template); strings.Contains(server, "@") {
		r.reportf(at, "must have no user or password")
	}
}

func (r *reader) api(at, address string) {
	if r.httpURL(at, address); strings.ContainsAny(address, "?#") {
		r.reportf(at, "must have no query string or #")
	}
}

func (r *reader) servers(at string, servers []string, example string) {
	for i, server := range servers {
		at := fmt.Sprintf("%s[%d]", at, i)
		r.httpURL(at, server)
		if _, _, path := splitURL(server); path != "" && path != "/" || strings.Contains(server, "#") {
			r.reportf(at, "must have no path, as in %s", example)
		} else if slices.Contains(servers[:i], server) {
			r.reportf(at, "is given twice")
		}
	}
}
