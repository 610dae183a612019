// Package worker builds and runs a georefresh worker. A Go program can embed one:
//
//	err := worker.Run(ctx, worker.Options{ConfigFile: "georefresh.yml"})
package worker

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"

	"go.temporal.io/sdk/client"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/dial"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/monitor"
	"github.com/georefresh/georefresh/internal/notify"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/secret"
	"github.com/georefresh/georefresh/sqlc"
)

// Options configure a worker. All are optional.
type Options struct {
	// ConfigFile defaults to GEOREFRESH_CONFIG, and then to georefresh.yml.
	ConfigFile string
	// Client defaults to one made from the TEMPORAL_* variables. The SDK's metrics of
	// one that is given go to its own handler, and are not among the worker's.
	Client client.Client
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
	// Listen is the address of the worker's HTTP routes, such as /readyz. It
	// defaults to worker.listen in the configuration, and then to none.
	Listen string
}

// Run works on the configuration's task queue until ctx ends, and then returns nil once its steps
// have finished or been handed back. It fails on a state schema that it cannot use.
func Run(ctx context.Context, o Options) error {
	log := secret.Logger(cmp.Or(o.Logger, slog.Default()))
	c, err := config.Load(config.Find(o.ConfigFile))
	if err != nil {
		return err
	}
	runtime, err := pipeline.Open(c, log)
	if err != nil {
		return err
	}
	defer runtime.Close()
	metrics := monitor.NewWorker(runtime)
	defer metrics.Close()

	if o.Client == nil {
		if o.Client, err = dial.Temporal(ctx, log, func(c *client.Options) { c.MetricsHandler = metrics.Temporal }); err != nil {
			return err
		}
		defer o.Client.Close()
	}

	routes := http.NewServeMux()
	routes.Handle("GET /metrics", metrics)
	routes.HandleFunc("GET /healthz", serveLiveness)
	routes.Handle("GET /readyz", &readiness{working: ctx, runtime: runtime, temporal: o.Client, taskQueue: c.TaskQueue})
	stopListening, err := listen(ctx, cmp.Or(o.Listen, c.Worker.Listen), routes, log)
	if err != nil {
		return err
	}
	defer stopListening()

	// What runs beside the steps ends with ctx, and before the connections close.
	var background sync.WaitGroup
	defer background.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	if err := upgrade(ctx, runtime); err != nil || ctx.Err() != nil {
		return secret.Error(err)
	}
	background.Go(func() { notify.Run(ctx, runtime.DB, runtime.Config, log) })
	return secret.Error(runtime.WhileUsable(ctx, func(ctx context.Context) error { return poll(ctx, o.Client, c, runtime) }))
}

// upgrade migrates before the worker takes any step, so that those of the release before go on meanwhile.
// It leaves a database that it cannot read to the steps, which retry or report that.
func upgrade(ctx context.Context, runtime *pipeline.Runtime) error {
	looking, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	_, err := runtime.HasState(looking)
	if errors.Is(err, pipeline.ErrOldSchema) {
		if err = runtime.Migrate(ctx); fault.IsPermanent(err) {
			return err
		}
	}
	if _, tooNew := errors.AsType[*sqlc.TooNewError](err); tooNew {
		return err
	}
	return nil
}
