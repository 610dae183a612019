// Package worker builds and runs a georefresh worker. A Go program can embed one:
//
//	err := worker.Run(ctx, worker.Options{ConfigFile: "georefresh.yml"})
package worker

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"sync"

	"go.temporal.io/sdk/client"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/dial"
	"github.com/georefresh/georefresh/internal/pipeline"
)

// Options configure a worker. All are optional.
type Options struct {
	// ConfigFile defaults to GEOREFRESH_CONFIG, and then to georefresh.yml.
	ConfigFile string
	// Client defaults to one made from the TEMPORAL_* variables.
	Client client.Client
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
	// Listen is the address of the worker's HTTP routes, such as /readyz. It
	// defaults to worker.listen in the configuration, and then to none.
	Listen string
}

// Run works on the configuration's task queue until ctx ends, and then returns nil.
func Run(ctx context.Context, o Options) error {
	log := cmp.Or(o.Logger, slog.Default())
	c, err := config.Load(config.Find(o.ConfigFile))
	if err != nil {
		return err
	}
	runtime, err := pipeline.Open(c, log)
	if err != nil {
		return err
	}
	defer runtime.Close()

	if o.Client == nil {
		if o.Client, err = dial.Temporal(ctx, log); err != nil {
			return err
		}
		defer o.Client.Close()
	}

	routes := http.NewServeMux()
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

	return poll(ctx, o.Client, c, runtime)
}
