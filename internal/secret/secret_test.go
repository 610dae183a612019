package secret_test

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/georefresh/georefresh/internal/secret"
)

func TestScrub(t *testing.T) {
	secret.Add(`a1 "b"/c&d`, "overlap-one-2", "one-2-three", "a-very-long-token-0123456789", "x1", "postgres")
	secret.AddLogin("ann", "Basic-pw1")
	secret.AddLogin("gis_user", "gis_user")
	secret.AddCredential("Bearer Header-7")
	secret.AddCredential("https://hooks.example.com/T01/B02/Hook3")
	secret.Notice("X-Api-Key", "Named-4")
	secret.Notice("Accept", "application/json")
	secret.Within("https://example.com/wfs?typeName=public:parcels&access_token=Query%2B5x")
	secret.Within("host=db password='two Words6' dbname=maps_prod")
	secret.Within("postgres://u:123/Spilled7@db/gis")
	secret.Within("http://cache:6081/tiles_v2/{z}/{x}/{y}@2x.png")

	for text, want := range map[string]string{
		`is a1 "b"/c&d.`:                  "is *.",
		`is "a1 \"b\"/c&d"`:               `is "*"`,
		"?t=a1+%22b%22%2Fc%26d":           "?t=*",
		"overlap-one-2-three!":            "*!",
		"a-very-long-token-01…":           "*…",
		"Basic YW5uOkJhc2ljLXB3MQ==":      "Basic *",
		"Header-7, Named-4, Query+5x":     "*, *, *",
		"hooks.example.com/T01/B02/Hook3": "hooks.example.com*",
		"two Words6":                      "*",
		"database=Spilled7@db/gis":        "database=*@db/gis",
		"amqp://me:n@w@host/a":            "amqp://me:*@host/a",
	} {
		assert.Equal(t, strings.ReplaceAll(want, "*", secret.Mask), secret.Scrub(text))
	}
	const harmless = "x1 postgres gis_user application/json public:parcels maps_prod http://cache:6081/tiles_v2/1/2/3@2x.png"
	assert.Equal(t, harmless, secret.Scrub(harmless))
}

func TestAScrubbedErrorKeepsItsCause(t *testing.T) {
	secret.Add("In-error-8")
	err := secret.Error(fmt.Errorf("sending In-error-8: %w", io.EOF))
	assert.EqualError(t, err, "sending [redacted]: EOF")
	assert.ErrorIs(t, err, io.EOF)
	assert.NoError(t, secret.Error(nil))
}

func TestLogger(t *testing.T) {
	const token = "In-log-9"
	secret.Add(token)
	var out strings.Builder
	secret.Logger(slog.New(slog.NewJSONHandler(&out, nil))).With("a", token).WithGroup("g").
		Info(token, "error", errors.New(token), slog.Group("h", "list", []string{token}), "rows", 7, "zooms", []int{1, 2})
	assert.Contains(t, out.String(),
		`"msg":"[redacted]","a":"[redacted]","g":{"error":"[redacted]","h":{"list":"[[redacted]]"},"rows":7,"zooms":[1,2]}`)
}
