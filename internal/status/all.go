package status

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

// All is [Of] for every pipeline of the configuration, in the order of their names.
func All(ctx context.Context, r *pipeline.Runtime) ([]Pipeline, error) {
	names := r.Config().Names()
	all := make([]Pipeline, len(names))
	// Side by side, so that the waits for sources that are down do not add up.
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i, name := range names {
		group.Go(func() (err error) {
			all[i], err = Of(ctx, r, name)
			return err
		})
	}
	return all, group.Wait()
}

// Unlisted returns the pipelines that have state, but are not in the configuration.
func Unlisted(ctx context.Context, r *pipeline.Runtime) ([]string, error) {
	if exists, err := r.HasState(ctx); !exists {
		return nil, err
	}
	listed := r.Config().Pipelines
	names, err := sqlc.New(r.DB).PipelineNames(ctx)
	return slices.DeleteFunc(names, func(name string) bool { return listed[name] != nil }), err
}
