package pipeline

import (
	"slices"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/outbox"
)

// Delivery is one turn of a cache at the outbox.
type Delivery struct {
	outbox.Place
	Cache config.Cache
	// Again is set for the second turn, which removes what a render that was in
	// flight at the first has stored since.
	Again bool
}

// Deliveries returns the turns of the pipeline's caches, each after all that it stands behind.
func (p *Pipeline) Deliveries() (all []Delivery) {
	const again = "+again" // no cache's name has a +
	var repeating []string
	for _, c := range p.Config.Tiles.Purge {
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

// Consumers returns the names of the pipeline's places in the outbox.
func (p *Pipeline) Consumers() []string {
	names := []string{}
	for _, d := range p.Deliveries() {
		names = append(names, d.Name)
	}
	return names
}

// Caches returns the names of the caches that the pipeline purges.
func (p *Pipeline) Caches() []string {
	names := make([]string, len(p.Config.Tiles.Purge))
	for i, cache := range p.Config.Tiles.Purge {
		names[i] = cache.Name
	}
	return names
}
