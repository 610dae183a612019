package check

import (
	"context"
	"log/slog"
	"time"

	"github.com/georefresh/georefresh/internal/dial"
)

const temporalTimeout = 2 * time.Second

// AskTemporal adds a warning if Temporal does not answer. It is no error, since
// a configuration is often checked before there is a server.
func (r *Report) AskTemporal(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, temporalTimeout)
	defer cancel()
	client, err := dial.Temporal(ctx, slog.New(slog.DiscardHandler))
	if err != nil {
		r.Findings = append(r.Findings, Finding{Level: Warning, Message: err.Error()})
		return
	}
	client.Close()
}
