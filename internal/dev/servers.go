package dev

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"strconv"

	"go.temporal.io/sdk/client"
	sdklog "go.temporal.io/sdk/log"

	"github.com/georefresh/georefresh/internal/devstack"
	"github.com/georefresh/georefresh/internal/dial"
	"github.com/georefresh/georefresh/worker"
)

// Ports are the ports to use if they are free. Otherwise, and for 0, any free one will do.
type Ports struct{ Database, Temporal, UI int }

// DefaultPorts has Temporal where its clients look for it, and PostgreSQL out
// of the way of one that the machine has already.
var DefaultPorts = Ports{Database: 15432, Temporal: 7233, UI: 8233}

// Servers are the local servers, with a client of Temporal.
type Servers struct {
	*devstack.Stack
	Client client.Client
	log    *slog.Logger
}

// Start starts the servers. If Temporal is skipped, the client is of the one that TEMPORAL_* describe.
func Start(ctx context.Context, stack devstack.Options, ports Ports, log *slog.Logger) (_ *Servers, err error) {
	s := &Servers{Stack: &devstack.Stack{}, log: log}
	if !stack.SkipPostgres || !stack.SkipTemporal {
		stack.PostgresPort, stack.TemporalPort, stack.UIPort = ifFree(ports.Database), ifFree(ports.Temporal), ifFree(ports.UI)
		if s.Stack, err = devstack.Start(ctx, stack); err != nil {
			return nil, err
		}
	}
	if stack.SkipTemporal {
		s.Client, err = dial.Temporal(ctx, log)
	} else {
		s.Client, err = client.DialContext(ctx, client.Options{HostPort: s.TemporalAddress, Logger: sdklog.NewStructuredLogger(log)})
	}
	if err != nil {
		return nil, errors.Join(err, s.Stack.Stop())
	}
	return s, nil
}

func ifFree(port int) int {
	l, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil || l.Close() != nil {
		return 0
	}
	return port
}

// Stop stops the servers and waits for them.
func (s *Servers) Stop() error {
	s.Client.Close()
	return s.Stack.Stop()
}

// Work runs a worker for as long as job runs, and returns once it has stopped.
// If the worker fails, the job's context ends.
func (s *Servers) Work(ctx context.Context, configFile string, job func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stopped := make(chan error, 1)
	go func() {
		defer cancel()
		stopped <- worker.Run(ctx, worker.Options{ConfigFile: configFile, Client: s.Client, Logger: s.log})
	}()
	err := job(ctx)
	cancel()
	if failure := <-stopped; failure != nil {
		return failure
	}
	return err
}
