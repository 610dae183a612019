package secret

import (
	"net/url"
	"regexp"
	"strings"
)

var (
	// secretName fits the name of a variable, a header or a URL's parameter.
	secretName = regexp.MustCompile(`(?i)(token|secret|passw(or)?d|signature|credentials?|authorization|cookie|(api|auth|access)key|(^|[-_.])(key|pass|pwd|sig|auth))$`)
	// pair fits a parameter of a URL, and a setting in PostgreSQL's key=value form.
	pair = regexp.MustCompile(`([\w.-]+) *= *(?:'((?:[^'\\]|\\.)*)'|([^\s&]+))`)
	// queryStart tells a URL's query from a question mark in its password.
	queryStart = regexp.MustCompile(`\?[\w.-]+=`)
)

// Notice adds a value if its name calls it a secret, and else the secrets that are [Within] it.
func Notice(name, value string) {
	if secretName.MatchString(name) {
		AddCredential(value)
	} else {
		Within(value)
	}
}

// AddCredential adds a value that is secret as a whole, and the parts of it that may be
// quoted alone: what follows "Bearer", or the path of a webhook's URL.
func AddCredential(value string) {
	Within(value)
	if u, err := url.Parse(value); err == nil && u.Host != "" {
		Add(u.EscapedPath(), u.RawQuery)
		return
	}
	_, afterScheme, _ := strings.Cut(strings.TrimSpace(value), " ")
	Add(value, afterScheme)
}

// Within adds the password and the secret parameters of an address, which may be malformed.
func Within(address string) {
	_, rest, isURL := strings.Cut(address, "://")
	if !isURL && !strings.Contains(address, "password") {
		return
	}
	for _, match := range pair.FindAllStringSubmatch(address, -1) {
		if value := match[2] + match[3]; secretName.MatchString(match[1]) {
			decoded, _ := url.QueryUnescape(value)
			Add(value, decoded)
		}
	}
	if query := queryStart.FindStringIndex(rest); query != nil {
		rest = rest[:query[0]]
	}
	if end := strings.LastIndex(rest, "@"); end >= 0 && !strings.Contains(rest[:end], "{z}") { // as in {y}@2x.png
		addUserinfo(rest[:end])
	}
}

func addUserinfo(userinfo string) {
	user, password, _ := strings.Cut(userinfo, ":")
	if strings.Contains(user, "/") { // the @ is in the path
		return
	}
	AddLogin(user, password)
	if decoded, err := url.PathUnescape(password); err == nil {
		AddLogin(user, decoded)
	}
	// Characters that should have been escaped make a host or a database's name of the password's parts.
	if parts := strings.FieldsFunc(password, func(c rune) bool { return strings.ContainsRune("@/?#:,", c) }); len(parts) > 1 {
		Add(parts...)
	}
}
