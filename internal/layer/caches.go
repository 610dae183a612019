package layer

import (
	"context"
	"slices"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/outbox"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/sqlc"
)

// Delivery is one turn of a cache at the outbox.
type Delivery struct {
	outbox.Place
	Cache config.Cache
	// Again is set for the second turn, which removes what a render that was in
	// flight at the first has stored since.
	Again bool
}

// Deliveries returns the turns of the layer's caches, each after all that it stands behind.
func (l *Layer) Deliveries() (all []Delivery) {
	const again = "+again" // no cache's name has a +
	var repeating []string
	for _, c := range l.Tiles.Purge {
		all = append(all, Delivery{Cache: c, Place: outbox.Place{Name: c.Name, Behind: c.After}})

		// Old bytes that an inner cache has stored late may have reached this one too.
		second := outbox.Place{Name: c.Name + again, Behind: []string{c.Name}, Delay: *c.Repurge}
		for _, inner := range c.After {
			if slices.Contains(repeating, inner) {
				second.Behind = append(second.Behind, inner+again)
			}
		}
		if second.Delay > 0 || len(second.Behind) > 1 {
			all, repeating = append(all, Delivery{Cache: c, Place: second, Again: true}), append(repeating, c.Name)
		}
	}
	return all
}

// Consumers returns the names of the layer's places in the outbox.
func (l *Layer) Consumers() []string {
	names := []string{}
	for _, d := range l.Deliveries() {
		names = append(names, d.Name)
	}
	return names
}

// Caches returns the names of the caches that the layer purges.
func (l *Layer) Caches() []string {
	names := make([]string, len(l.Tiles.Purge))
	for i, cache := range l.Tiles.Purge {
		names[i] = cache.Name
	}
	return names
}

// Register gives each cache its place in the outbox. A new one gets only the entries that follow.
func (l *Layer) Register(ctx context.Context, db pg.DB) error {
	if len(l.Tiles.Purge) == 0 {
		return nil
	}
	return sqlc.New(db).RegisterConsumers(ctx, l.Consumers(), l.State.ID)
}
