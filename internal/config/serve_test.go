package config_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
)

func TestServeKeepsTheDefaultsOfOtherKeys(t *testing.T) {
	c, err := config.Parse("georefresh.yml", []byte(minimal+"serve: {origins: [], live: {clients: 5}}"))
	require.NoError(t, err)
	assert.Equal(t, "127.0.0.1:8080", c.Serve.Listen)
	assert.Positive(t, c.Serve.Live.Heartbeat)
	assert.False(t, c.Serve.Allows("https://maps.test"), "an empty list allows none")
}

func TestBadSettingsOfServe(t *testing.T) {
	for keys, want := range map[string]string{
		"listen: '8080'":                   "serve.listen: must be a host and a port",
		"listen: ':70000'":                 "serve.listen: must be a host and a port",
		"public_url: maps.test":            "serve.public_url: must be an http",
		"public_url: 'https://a.test/{z}'": "serve.public_url: is the URL of the server's root",
		"token: 'secret words'":            "serve.token: may have only",
		"origins: ['https://maps.test/']":  "is not an origin",
		"origins: ['https://*.maps.test']": "is not an origin",
		"renders: 0":                       "serve.renders: must be from 1",
		"live: {heartbeat: 1m}":            "serve.live.heartbeat: must be from",
	} {
		_, err := config.Parse("georefresh.yml", []byte(minimal+"serve: {"+keys+"}"))
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "secret")
	}
}
