package pipeline

import (
	"context"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/spool"
	"github.com/georefresh/georefresh/internal/source/table"
	"github.com/georefresh/georefresh/internal/source/watermark"
)

// kind is one kind of source.
type kind struct {
	// describe returns the source's columns as they are now, and changes nothing.
	describe func(context.Context, source.Env) (*pg.Relation, error)
	open     func(source.Env) (source.Reader, source.Capture)
	// remove takes away a footprint that begins with prefix. By then the pipeline may have another kind of source.
	prefix string
	remove func(ctx context.Context, env source.Env, footprint string) error
}

// kinds has them by source.capture. Each kind_ file adds its own.
var kinds = map[string]kind{
	config.CaptureWatermark: {
		describe: describeRelation,
		open: func(env source.Env) (source.Reader, source.Capture) {
			t := newTable(env)
			return t, watermark.New(env, t)
		},
		prefix: watermark.Footprint,
		remove: func(ctx context.Context, env source.Env, footprint string) error {
			return spool.New(env, footprint, nil).Remove(ctx)
		},
	},
}

func kindOf(settings *config.Pipeline) (kind, error) {
	k, known := kinds[settings.Source.Capture]
	if !known {
		return k, fault.Permanentf("upgrade this worker", "the capture %q is not known here", settings.Source.Capture)
	}
	return k, nil
}

func describeRelation(ctx context.Context, env source.Env) (*pg.Relation, error) {
	settings := env.Pipeline.Source
	relation, err := layout.InspectSource(ctx, env.DB, settings)
	if err != nil {
		return nil, err
	}
	if err := layout.CheckCapture(relation, settings); err != nil {
		return nil, err
	}
	relation.Watched, err = layout.InspectWatched(ctx, env.DB, settings)
	return relation, err
}

func newTable(env source.Env) *table.Table {
	return &table.Table{DB: env.DB, Pipeline: env.Pipeline, Layout: env.Layout, Target: env.State}
}

// Describe returns the source's columns as they are now.
func (p *Pipeline) Describe(ctx context.Context) (*pg.Relation, error) {
	k, err := kindOf(p.Config)
	if err != nil {
		return nil, err
	}
	return k.describe(ctx, p.env())
}

func (p *Pipeline) env() source.Env {
	return source.Env{
		Pipeline: p.Config, Layout: p.Layout, DB: p.SourceDB, State: p.DB,
		ID: p.State.ID, UID: p.State.UID, Log: p.Log, Clients: &p.runtime.clients,
	}
}
