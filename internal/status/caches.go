package status

import (
	"cmp"
	"context"
	"slices"

	"github.com/georefresh/georefresh/internal/layer"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

// readCaches lists the caches of all the pipeline's layers.
func (s *Pipeline) readCaches(ctx context.Context, p *pipeline.Pipeline) error {
	layers, err := p.Layers(ctx)
	if err != nil {
		return err
	}
	for _, l := range layers {
		caches, err := cachesOf(ctx, l)
		if err != nil {
			return err
		}
		for _, c := range caches {
			s.Caches, s.PurgesPending = append(s.Caches, c), s.PurgesPending+c.PurgesPending
		}
	}
	return nil
}

func cachesOf(ctx context.Context, l *layer.Layer) (caches []Cache, err error) {
	for _, name := range l.Caches() {
		caches = append(caches, Cache{Name: l.Label(name)})
	}
	if l.State.ID == 0 || len(caches) == 0 {
		return caches, nil
	}
	consumers, err := sqlc.New(l.DB).Consumers(ctx, l.State.ID, l.Consumers())
	for _, d := range l.Deliveries() {
		i := slices.IndexFunc(consumers, func(c sqlc.ConsumersRow) bool { return c.Name == d.Name })
		if i < 0 {
			continue
		}
		cache := &caches[slices.Index(l.Caches(), d.Cache.Name)]
		cache.LastFailure = cmp.Or(cache.LastFailure, consumers[i].Failure)
		if !d.Again {
			cache.PurgesPending = consumers[i].Pending
		}
	}
	return caches, err
}
