package pipeline

import (
	"context"
	"strings"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/trigger"
	"github.com/georefresh/georefresh/internal/source/watch"
)

func init() {
	kinds[config.CaptureTrigger] = kind{
		describe: describeRelation,
		open: func(env source.Env) (source.Reader, source.Capture) {
			t := newTable(env)
			if len(env.Layout.Watched) > 0 {
				return t, watch.New(env, t)
			}
			return t, trigger.New(t, env.UID)
		},
		prefix: "audit_",
		remove: func(ctx context.Context, env source.Env, footprint string) error {
			if strings.HasPrefix(footprint, watch.Prefix) {
				return watch.Remove(ctx, env, footprint)
			}
			return trigger.Remove(ctx, env.DB, footprint, env.UID)
		},
	}
}
