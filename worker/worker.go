// Package worker builds and runs a georefresh worker. A Go program can embed one:
//
//	err := worker.Run(ctx, worker.Options{ConfigFile: "georefresh.yml"})
package worker

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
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

// maxFollowSteps is two for each pipeline that one worker can follow.
const maxFollowSteps = 2 * 1000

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

	fatal := make(chan error, 2)
	options := sdk.Options{
		MaxConcurrentActivityExecutionSize: c.Worker.Concurrency,
		WorkerStopTimeout:                  stopTimeout,
		// Cancellation reaches a step only in the answer to a heartbeat.
		MaxHeartbeatThrottleInterval: 2 * time.Second,
		// A killed worker keeps its workflows for this long.
		StickyScheduleToStartTimeout: 2 * time.Second,
		OnFatalError:                 func(err error) { fatal <- err },
	}
	ordinary := sdk.New(o.Client, c.TaskQueue, options)
	workflows.Register(ordinary)
	options.MaxConcurrentActivityExecutionSize, options.DisableWorkflowWorker = maxFollowSteps, true
	following := sdk.New(o.Client, activities.FollowQueue(c.TaskQueue), options)

	steps := activities.New(runtime)
	var stopping sync.WaitGroup
	defer stopping.Wait()
	for _, w := range []sdk.Worker{ordinary, following} {
		w.RegisterActivity(steps)
		if err := w.Start(); err != nil {
			return err
		}
		defer stopping.Go(w.Stop)
	}
	log.Info("worker started", "task_queue", c.TaskQueue, "pipelines", len(c.Pipelines))
	select {
	case err := <-fatal:
		return err
	case <-ctx.Done():
		return nil
	}
}
