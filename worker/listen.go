package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/georefresh/georefresh/internal/config"
)

// listen serves HTTP at an address until stop is called. With no address it does nothing.
func listen(ctx context.Context, address string, routes http.Handler, log *slog.Logger) (stop func(), err error) {
	if address == "" {
		return func() {}, nil
	}
	if !config.IsListenAddress(address) {
		return nil, fmt.Errorf("the address to listen on must be a host and a port, such as 127.0.0.1:9090, not %q", address)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	server := &http.Server{
		Handler:           routes,
		ReadHeaderTimeout: 10 * time.Second,
		WriteTimeout:      time.Minute,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("the worker no longer listens", "error", err)
		}
	}()
	log.Info("worker listening", "address", listener.Addr().String())
	return func() {
		_ = server.Close()
		<-done
	}, nil
}
