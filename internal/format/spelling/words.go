package spelling

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/georefresh/georefresh/internal/record"
)

const longestWord = 10

// IsNull reports whether a text is a usual way to say that a number, a date or a geometry is missing.
func IsNull(text string) bool {
	if len(text) > longestWord {
		return false
	}
	switch strings.ToLower(text) {
	case "", "null", "(null)", "<null>", `\n`, "nil", "none", "na", "n/a", "n.a.", "<na>", "nan", "nat",
		"-", "--", "–", "—", ".", "#n/a", "#nv", "#div/0!":
		return true
	}
	return false
}

// readTruth knows the words that spreadsheets write in the larger languages.
func readTruth(text string) value {
	if len(text) > longestWord {
		return value{}
	}
	v := value{text: "false", kind: record.Boolean}
	switch strings.ToLower(text) {
	case "true", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar":
		v.text = "true"
	case "false", "falsch", "faux", "falso", "onwaar":
	case "t":
		v.text, v.grade = "true", rare
	case "f":
		v.grade = rare
	case "yes", "y", "on", "1":
		v.text, v.grade = "true", loose
	case "no", "n", "off", "0":
		v.grade = loose
	default:
		return value{}
	}
	return v
}

var (
	uuidPattern  = regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
	bytesPattern = regexp.MustCompile(`^\\x([[:xdigit:]]{2})*$`)
)

// readLiteral reads the types that are never guessed, and have one spelling.
func readLiteral(text string, kind record.Type) value {
	if kind == record.UUID {
		text = strings.Trim(text, "{}") // as Esri writes them
	}
	if kind == record.UUID && uuidPattern.MatchString(text) ||
		kind == record.Bytes && bytesPattern.MatchString(text) ||
		kind == record.JSON && json.Valid([]byte(text)) {
		return value{text: text, kind: kind}
	}
	return value{}
}
