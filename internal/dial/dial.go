// Package dial connects to Temporal as its usual TEMPORAL_* variables say.
package dial

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	sdklog "go.temporal.io/sdk/log"

	"github.com/georefresh/georefresh/internal/secret"
)

// Temporal returns a connected client. Each of adjust may change its options first.
func Temporal(ctx context.Context, log *slog.Logger, adjust ...func(*client.Options)) (client.Client, error) {
	options, err := settings()
	if err != nil {
		return nil, fmt.Errorf("reading Temporal's settings: %w", secret.Error(err))
	}
	options.Logger = sdklog.NewStructuredLogger(secret.Logger(log))
	for _, f := range adjust {
		f(&options)
	}
	c, err := client.DialContext(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("no Temporal server answers at %s: %w; set TEMPORAL_ADDRESS, or start a local one with `georefresh dev`",
			secret.Scrub(cmp.Or(options.HostPort, client.DefaultHostPort)), secret.Error(err))
	}
	return c, nil
}

func settings() (client.Options, error) {
	profile, err := envconfig.LoadClientConfigProfile(envconfig.LoadClientConfigProfileOptions{})
	if err != nil {
		return client.Options{}, err
	}
	secret.AddCredential(profile.APIKey)
	for name, value := range profile.GRPCMeta {
		secret.Notice(name, value)
	}
	return profile.ToClientOptions(envconfig.ToClientOptionsRequest{})
}
