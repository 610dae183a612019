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
)

// Temporal returns a connected client. Each of adjust may change its options first.
func Temporal(ctx context.Context, log *slog.Logger, adjust ...func(*client.Options)) (client.Client, error) {
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return nil, fmt.Errorf("reading Temporal's settings: %w", err)
	}
	options.Logger = sdklog.NewStructuredLogger(log)
	for _, f := range adjust {
		f(&options)
	}
	c, err := client.DialContext(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("no Temporal server answers at %s: %w; set TEMPORAL_ADDRESS, or start a local one with `georefresh dev`",
			cmp.Or(options.HostPort, client.DefaultHostPort), err)
	}
	return c, nil
}
