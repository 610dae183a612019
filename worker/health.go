package worker

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

const (
	probeTimeout = 3 * time.Second
	// probeLife is how long an answer stands, so that many callers cost the servers no more than one.
	probeLife = time.Second
)

// serveLiveness depends on no other server, since a restart of the worker would not mend one.
func serveLiveness(w http.ResponseWriter, _ *http.Request) { answer(w, nil) }

// readiness answers whether a worker can work.
type readiness struct {
	working   context.Context // ends when the worker begins to stop
	runtime   *pipeline.Runtime
	temporal  client.Client
	taskQueue string

	mu     sync.Mutex
	probed time.Time
	fault  error
}

func (r *readiness) ServeHTTP(w http.ResponseWriter, _ *http.Request) { answer(w, r.check()) }

func (r *readiness) check() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.probed) > probeLife && r.working.Err() == nil {
		r.fault = r.probe()
		r.probed = time.Now()
	}
	if r.working.Err() != nil {
		return errors.New("the worker is stopping")
	}
	return r.fault
}

// probe logs the causes and leaves them out of its answer, which anybody may ask for.
func (r *readiness) probe() error {
	ctx, cancel := context.WithTimeout(r.working, probeTimeout)
	defer cancel()
	refuse := func(answer string, cause error) error {
		if cause == nil {
			return nil
		}
		if r.fault == nil && r.working.Err() == nil {
			r.runtime.Log.Warn("not ready: "+answer, "error", cause)
		}
		return errors.New(answer)
	}
	temporal := make(chan error, 1)
	go func() {
		// Unlike gRPC's health check, this needs the namespace and the credentials to be right.
		_, err := r.temporal.DescribeTaskQueue(ctx, r.taskQueue, enums.TASK_QUEUE_TYPE_WORKFLOW)
		temporal <- err
	}()
	_, err := r.runtime.HasState(ctx)
	state := "the state cannot be read"
	if _, tooNew := errors.AsType[*sqlc.TooNewError](err); tooNew || errors.Is(err, pipeline.ErrOldSchema) {
		state = "the state schema is of another version"
	}
	return errors.Join(refuse(state, err), refuse("no answer from Temporal", <-temporal))
}

func answer(w http.ResponseWriter, fault error) {
	w.Header().Set("Cache-Control", "no-store")
	if fault != nil {
		http.Error(w, fault.Error(), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}
