package pipeline

import (
	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/logical"
)

func init() {
	kinds[config.CaptureLogical] = kind{
		describe: describeRelation,
		open: func(env source.Env) (source.Reader, source.Capture) {
			t := newTable(env)
			return t, logical.New(env, t)
		},
		prefix: logical.Prefix,
		remove: logical.Remove,
	}
}
