package scaffold

import (
	"net/url"
	"os"
	"regexp"
	"strings"
)

// Export is a variable that has to be set before the file is read.
type Export struct {
	Variable string `json:"variable"`
	// Flag is the option whose URL it must hold.
	Flag string `json:"flag"`
}

// address is a URL or a path, which the file has either as it is or through a variable.
type address struct{ url, variable string }

// YAML returns the address as the file has it.
func (a address) YAML() string {
	if a.variable != "" {
		return "${" + a.variable + "}"
	}
	return scalar(a.url)
}

// hidePasswords moves each URL that has a password into a variable, and returns those that are yet to be set.
func (f *file) hidePasswords() []Export {
	exports := []Export{}
	if f.Database.refer("DATABASE_URL") {
		exports = append(exports, Export{Variable: f.Database.variable, Flag: "--database"})
	}
	if f.SourceDatabase != nil && f.SourceDatabase.refer("SOURCE_URL") {
		exports = append(exports, Export{Variable: f.SourceDatabase.variable, Flag: "--source-database"})
	}
	if f.Files != nil && mayHoldSecret(f.Files.url) && f.Files.hide("FILES_URL") {
		exports = append(exports, Export{Variable: f.Files.variable, Flag: "--files"})
	}
	return exports
}

// refer uses a variable if that holds the URL already, or if the URL has a password.
func (a *address) refer(variable string) (unset bool) {
	return (os.Getenv(variable) == a.url || mayHoldPassword(a.url)) && a.hide(variable)
}

func (a *address) hide(variable string) (unset bool) {
	if value := os.Getenv(variable); value != a.url && value != "" { // the file would silently point at that other address
		variable = "GEOREFRESH_" + variable
	}
	a.variable = variable
	return os.Getenv(variable) != a.url
}

// mayHoldPassword errs towards yes. The driver's parser cannot tell, since it
// also takes a password from PGPASSWORD and .pgpass.
func mayHoldPassword(address string) bool {
	decoded, err := url.PathUnescape(address)
	if err != nil || strings.Contains(strings.ToLower(decoded), "password") {
		return true
	}
	_, rest, _ := strings.Cut(address, "://")
	return strings.Contains(rest[:max(0, strings.LastIndex(rest, "@"))], ":")
}

var secretInURL = regexp.MustCompile(`(?i)^https?://([^/?#]*@|.*[?&][^=&]*(token|key|secret|sig|pass|pwd|auth|credential|session)[^=&]*=)`)

// mayHoldSecret looks for a user, and for the usual names of secrets in the query.
func mayHoldSecret(files string) bool { return secretInURL.MatchString(files) }
