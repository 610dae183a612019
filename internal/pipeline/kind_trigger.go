package pipeline

import (
	"context"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/trigger"
)

func init() {
	kinds[config.CaptureTrigger] = kind{
		describe: describeRelation,
		open: func(env source.Env) (source.Reader, source.Capture) {
			t := newTable(env)
			return t, trigger.New(t, env.UID)
		},
		prefix: "audit_",
		remove: func(ctx context.Context, env source.Env, footprint string) error {
			return trigger.Remove(ctx, env.DB, footprint, env.UID)
		},
	}
}
