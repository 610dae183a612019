package pipeline

import (
	"context"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/inbox"
)

// carried is the kind of a source that brings its rows to an inbox.
func carried(origin func(source.Env) inbox.Origin) kind {
	return kind{
		describe: func(ctx context.Context, env source.Env) (*pg.Relation, error) {
			return inbox.New(env, origin(env)).Describe(ctx)
		},
		open: func(env source.Env) (source.Reader, source.Capture) {
			i := inbox.New(env, origin(env))
			return i, i
		},
		prefix: inbox.Footprint,
		remove: func(ctx context.Context, env source.Env, _ string) error { return inbox.Remove(ctx, env) },
	}
}
