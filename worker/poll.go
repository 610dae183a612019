package worker

import (
	"context"
	"sync"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	sdk "go.temporal.io/sdk/worker"

	"github.com/georefresh/georefresh/activities"
	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/workflows"
)

// handBackTimeout is how long the steps that are cut off get to roll back and say so.
const handBackTimeout = 5 * time.Second

// maxFollowSteps is two for each pipeline that one worker can follow.
const maxFollowSteps = 2 * 1000

// poll takes workflows and steps from Temporal until ctx ends.
func poll(ctx context.Context, temporal client.Client, c *config.Config, runtime *pipeline.Runtime) error {
	graceOver, endGrace := context.WithCancel(context.Background())
	defer endGrace()
	fatal := make(chan error, 2)
	options := sdk.Options{
		MaxConcurrentActivityExecutionSize: c.Worker.Concurrency,
		WorkerStopTimeout:                  c.Worker.Grace + handBackTimeout,
		Interceptors:                       []interceptor.WorkerInterceptor{&handBack{graceOver: graceOver}},
		// Cancellation reaches a step only in the answer to a heartbeat.
		MaxHeartbeatThrottleInterval: 2 * time.Second,
		// A killed worker keeps its workflows for this long.
		StickyScheduleToStartTimeout: 2 * time.Second,
		OnFatalError:                 func(err error) { fatal <- err },
	}
	ordinary := sdk.New(temporal, c.TaskQueue, options)
	workflows.Register(ordinary)
	options.MaxConcurrentActivityExecutionSize, options.DisableWorkflowWorker = maxFollowSteps, true
	following := sdk.New(temporal, activities.FollowQueue(c.TaskQueue), options)

	steps := activities.New(runtime)
	var stopping sync.WaitGroup
	defer func() {
		defer time.AfterFunc(c.Worker.Grace, endGrace).Stop()
		stopping.Wait()
	}()
	for _, w := range []sdk.Worker{ordinary, following} {
		w.RegisterActivity(steps)
		if err := w.Start(); err != nil {
			return err
		}
		defer stopping.Go(w.Stop)
	}
	runtime.Log.Info("worker started", "task_queue", c.TaskQueue, "pipelines", len(c.Pipelines),
		"concurrency", c.Worker.Concurrency, "connections", c.Connections())
	select {
	case err := <-fatal:
		return err
	case <-ctx.Done():
		runtime.Log.Info("worker stopping", "grace", c.Worker.Grace.String())
		return nil
	}
}
