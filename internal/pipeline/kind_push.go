package pipeline

import (
	"context"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/inbox"
	"github.com/georefresh/georefresh/internal/source/push"
)

func init() {
	kinds[config.CapturePush] = carried(func(env source.Env) inbox.Origin { return push.Queue{Env: env} })
}

// Push stores a request for a pipeline whose source is pushed. It needs no
// worker and no earlier run, and makes the pipeline's state if there is none.
func (r *Runtime) Push(ctx context.Context, settings *config.Pipeline, request push.Request) (push.Receipt, error) {
	state, err := r.create(ctx, settings.Name)
	if err != nil {
		return push.Receipt{}, err
	}
	p, err := r.load(ctx, settings, state)
	if err != nil {
		return push.Receipt{}, err
	}
	queue := push.Queue{Env: source.Env{Pipeline: settings, State: r.DB, ID: state.ID}}
	backlog, err := p.pushBacklog(ctx, queue)
	if err != nil {
		return push.Receipt{}, err
	}
	return queue.Accept(ctx, request, backlog.Changes)
}

// pushBacklog measures what has been accepted and not yet applied. A pipeline that has not
// begun, or has stopped for an operator, still takes requests: all that are stored then count.
func (p *Pipeline) pushBacklog(ctx context.Context, queue push.Queue) (source.Lag, error) {
	if p.Defined() && p.Config.Source.Capture == config.CapturePush {
		lag, err := p.Capture.Lag(ctx, p.State.Checkpoint, int64(queue.Pipeline.Source.Push.MaxBacklog))
		if !fault.IsPermanent(err) && source.AsGap(err) == nil {
			return lag, err
		}
	}
	return queue.Lag(ctx, nil)
}
