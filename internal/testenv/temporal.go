package testenv

import (
	"log/slog"
	"os"
	"sync"
	"testing"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/georefresh/georefresh/internal/devstack"
)

var temporalAddress = sync.OnceValues(func() (string, error) {
	if address := os.Getenv(EnvTemporal); address != "" {
		return address, nil
	}
	stack, err := start(devstack.Options{SkipPostgres: true})
	if err != nil {
		return "", err
	}
	return stack.TemporalAddress, nil
})

var temporalCLI = sync.OnceValues(func() (string, error) {
	if path := os.Getenv(EnvTemporalCLI); path != "" {
		return path, nil
	}
	return devstack.TemporalCLI(lifetime, devstack.Options{ToolsDir: toolsDir, Log: os.Stderr})
})

// TemporalAddress returns the host:port of a Temporal server. All tests share its
// default namespace, so each needs its own task queue and workflow IDs.
func TemporalAddress(t testing.TB) string {
	t.Helper()
	address, err := temporalAddress()
	must(t, err)
	return address
}

// Temporal returns a client that logs nothing and is closed on cleanup.
func Temporal(t testing.TB) client.Client {
	t.Helper()
	c, err := client.DialContext(t.Context(), client.Options{
		HostPort: TemporalAddress(t),
		Logger:   log.NewStructuredLogger(slog.New(slog.DiscardHandler)),
	})
	must(t, err)
	t.Cleanup(c.Close)
	return c
}

// TemporalCLI returns the path of the temporal command.
func TemporalCLI(t testing.TB) string {
	t.Helper()
	path, err := temporalCLI()
	must(t, err)
	return path
}
