package config

import (
	"reflect"
	"strings"

	"github.com/georefresh/georefresh/internal/secret"
)

// noticeSecrets makes the secrets in a value known, before any message can quote
// it. A new setting joins in by having the type [Secret].
func noticeSecrets(path string, t reflect.Type, value string) {
	switch key := path[strings.LastIndex(path, ".")+1:]; {
	case t == reflect.TypeFor[Secret](), t.Kind() == reflect.String && (key == "token" || key == "secret") && !namesColumn(path):
		secret.AddCredential(value)
	case strings.HasSuffix(path, ".headers."+key):
		secret.Notice(key, value)
	default:
		secret.Within(value)
	}
}

// namesColumn reports whether the last part of a path is a user's column, whatever its name.
func namesColumn(path string) bool {
	return strings.Contains(path, ".transform.") || strings.Contains(path, ".columns.") || strings.Contains(path, ".fields.")
}

// noticeRunOn is for {token:abc}, which for want of a space is one key, and so is quoted as one.
func noticeRunOn(key string) {
	if at := strings.IndexAny(key, ":="); at >= 0 {
		secret.Notice(key[:at], key[at+1:])
		secret.Within(key)
	}
}

// noticeLogins adds the passwords that are sent together with a user's name.
func (p *Pipeline) noticeLogins() {
	secret.AddLogin(p.Source.HTTP.User, string(p.Source.HTTP.Password))
	p.Tiles.noticeLogins()
}

func (t Tiles) noticeLogins() {
	for _, c := range t.Purge {
		secret.AddLogin(c.User, string(c.Password))
	}
}
