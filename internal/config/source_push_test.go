package config_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/georefresh/georefresh/internal/config"
)

func TestPush(t *testing.T) {
	t.Setenv("TOKEN", "hidden")
	t.Setenv("WORDS", "hidden words")
	text := func(push string) string { return head + "    target: {table: t}\n    source: {push: {" + push + "}}" }
	s := parse(t, text(`token: "${TOKEN}"`)).Source
	assert.Equal(t, config.Push{Token: "hidden", MaxBacklog: 1_000_000}, s.Push)
	assert.Equal(t, []string{"id"}, s.Key)

	for push, want := range map[string]string{
		`max_backlog: 5`:                    "token: is required",
		`token: hidden`:                     "token: is a secret",
		`token: "${WORDS}"`:                 "token: may have only",
		`token: "${TOKEN}", max_backlog: 0`: "max_backlog: must be from 1",
	} {
		_, err := config.Parse("a.yml", []byte(text(push)))
		assert.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hidden")
	}
}
