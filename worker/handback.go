package worker

import (
	"context"
	"time"

	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/temporal"
)

// handBack cuts off the steps that outlast a stopping worker's grace, and tells Temporal
// to retry them now. The SDK would drop them without a word, to be missed by their heartbeats.
type handBack struct {
	interceptor.WorkerInterceptorBase
	graceOver context.Context
}

func (h *handBack) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &handBackStep{interceptor.ActivityInboundInterceptorBase{Next: next}, h.graceOver}
}

type handBackStep struct {
	interceptor.ActivityInboundInterceptorBase
	graceOver context.Context
}

func (s *handBackStep) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (any, error) {
	working, cutOff := context.WithCancel(ctx)
	defer cutOff()
	defer context.AfterFunc(s.graceOver, cutOff)()
	result, err := s.Next.ExecuteActivity(working, in)
	if err != nil && working.Err() != nil && ctx.Err() == nil {
		return nil, temporal.NewApplicationErrorWithOptions("its worker has stopped, and handed the step back", "",
			temporal.ApplicationErrorOptions{NextRetryDelay: time.Millisecond, Category: temporal.ApplicationErrorCategoryBenign})
	}
	return result, err
}
