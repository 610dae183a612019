// Package secret keeps passwords and tokens out of the text that leaves the process.
//
// It is a net: code that holds a secret still takes care not to quote it. What it
// knows is the process's, as the environment is, and it forgets nothing, since a
// token that an edit has replaced may still be good.
package secret

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Mask stands where a secret was.
const Mask = "[redacted]"

const (
	// Masking a short secret or a plain word would garble ordinary text, and so give it away.
	shortest    = 6
	longestWord = len("georefresh")
	// telling is how much of a secret's start is masked where a message has cut off the rest.
	telling = 16
)

var (
	mu    sync.RWMutex
	known []string
)

// Add makes values known as secrets, also in the spellings that a request or a message gives them.
func Add(values ...string) {
	mu.Lock()
	defer mu.Unlock()
	for _, value := range values {
		value = strings.TrimSpace(value)
		if len(value) < shortest || len(value) <= longestWord && strings.Trim(value, "abcdefghijklmnopqrstuvwxyz") == "" {
			continue
		}
		quoted := strconv.Quote(value)
		for _, form := range []string{value, quoted[1 : len(quoted)-1], url.QueryEscape(value), url.PathEscape(value)} {
			if !slices.Contains(known, form) {
				known = append(known, form)
			}
		}
	}
}

// AddLogin adds a password, and the form that it has in Basic authentication.
func AddLogin(user, password string) {
	if password == "" {
		return
	}
	Add(base64.StdEncoding.EncodeToString([]byte(user + ":" + password)))
	if password != user { // which messages name
		Add(password)
	}
}

// urlPassword finds one that nobody has added, such as in a mistyped command.
var urlPassword = regexp.MustCompile(`(://[^\s/:@]*:)[^\s/]+@`)

// Scrub returns text with a [Mask] for each secret.
func Scrub(text string) string {
	if strings.Contains(text, "@") {
		text = urlPassword.ReplaceAllString(text, "${1}"+Mask+"@")
	}
	hidden := find(text)
	if hidden == nil {
		return text
	}
	var scrubbed strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			scrubbed.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			scrubbed.WriteString(Mask)
		}
	}
	return scrubbed.String()
}

// find marks the bytes that belong to secrets, which may overlap. It returns nil if none do.
func find(text string) (hidden []bool) {
	mu.RLock()
	defer mu.RUnlock()
	for _, value := range known {
		start := value[:min(len(value), telling)]
		for at := 0; ; at++ {
			next := strings.Index(text[at:], start)
			if next < 0 {
				break
			}
			if at += next; hidden == nil {
				hidden = make([]bool, len(text))
			}
			for i := 0; i < len(value) && at+i < len(text) && text[at+i] == value[i]; i++ {
				hidden[at+i] = true
			}
		}
	}
	return hidden
}

// Error returns err with its text scrubbed. It unwraps to err, so it is sorted as before.
func Error(err error) error {
	if err == nil || Scrub(err.Error()) == err.Error() {
		return err
	}
	return scrubbedError{err}
}

type scrubbedError struct{ cause error }

func (e scrubbedError) Error() string { return Scrub(e.cause.Error()) }
func (e scrubbedError) Unwrap() error { return e.cause }
