package pipeline

import (
	"context"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/snapshot"
	"github.com/georefresh/georefresh/internal/source/spool"
)

func init() {
	kinds[config.CaptureSnapshot] = kind{
		describe: func(ctx context.Context, env source.Env) (*pg.Relation, error) {
			relation, err := describeRelation(ctx, env)
			if err == nil {
				snapshot.Unnumber(relation.Columns)
			}
			return relation, err
		},
		open: func(env source.Env) (source.Reader, source.Capture) {
			c := snapshot.New(env, newTable(env))
			return c, c
		},
		prefix: snapshot.Prefix,
		remove: func(ctx context.Context, env source.Env, footprint string) error {
			return spool.New(env, footprint, nil).Remove(ctx)
		},
	}
}
