// Package worker builds and runs a georefresh worker. A Go program can embed one:
//
//	err := worker.Run(ctx, worker.Options{ConfigFile: "georefresh.yml"})
package worker

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"go.temporal.io/sdk/client"
	sdk "go.temporal.io/sdk/worker"

	"github.com/georefresh/georefresh/activities"
	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/dial"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/workflows"
)

// Options configure a worker. All are optional.
type Options struct {
	// ConfigFile defaults to GEOREFRESH_CONFIG, and then to georefresh.yml.
	ConfigFile string
	// Client defaults to one made from the TEMPORAL_* variables.
	Client client.Client
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

// stopTimeout is how long the steps under way get to finish. Any that are cut
// off roll back, and another worker takes them up.
const stopTimeout = 10 * time.Second

// Run works on the configuration's task queue until ctx ends, and then returns nil.
func Run(ctx context.Context, o Options) error {
	log := cmp.Or(o.Logger, slog.Default())
	c, err := config.Load(config.Find(o.ConfigFile))
	if err != nil {
		return err
	}
	if o.Client == nil {
		if o.Client, err = dial.Temporal(ctx, log); err != nil {
			return err
		}
		defer o.Client.Close()
	}
	runtime, err := pipeline.Open(c, log)
	if err != nil {
		return err
	}
	defer runtime.Close()

	fatal := make(chan error, 1)
	w := sdk.New(o.Client, c.TaskQueue, sdk.Options{
		MaxConcurrentActivityExecutionSize: c.Worker.Concurrency,
		WorkerStopTimeout:                  stopTimeout,
		// Cancellation reaches a step only in the answer to a heartbeat.
		MaxHeartbeatThrottleInterval: 2 * time.Second,
		// A killed worker keeps its workflows for this long.
		StickyScheduleToStartTimeout: 2 * time.Second,
		OnFatalError:                 func(err error) { fatal <- err },
	})
	workflows.Register(w)
	w.RegisterActivity(activities.New(runtime))
	if err := w.Start(); err != nil {
		return err
	}
	log.Info("worker started", "task_queue", c.TaskQueue, "pipelines", len(c.Pipelines))
	select {
	case err := <-fatal: // the SDK stops the worker itself
		return err
	case <-ctx.Done():
		w.Stop()
		return nil
	}
}
