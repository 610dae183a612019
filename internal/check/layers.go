package check

import (
	"context"
	"slices"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/tilejson"
)

// layers checks the caches and the tile server of each of the pipeline's layers.
func (c *pipelineChecker) layers(ctx context.Context) {
	for _, l := range c.settings.Layers() {
		c.lists(l)
		c.tileServer(ctx, l)
		if l.Rollup != nil && l.Rollup.Serve {
			c.unpurged(l)
		}
	}
}

// unpurged warns of the proxies that may stand before a rollup's tiles too, and that it could not inherit.
func (c *pipelineChecker) unpurged(l config.Layer) {
	if l.Rollup.OwnCaches {
		return
	}
	for _, cache := range c.settings.Tiles.Purge {
		if cache.IsProxy() && !slices.ContainsFunc(l.Tiles().Purge, func(own config.Cache) bool { return own.Name == cache.Name }) {
			c.notef(Warning, "the cache %s gets no purges of the layer %s, since its URL is no route of `georefresh serve`; "+
				"list that layer's caches under its rollup's tiles.purge, or none as []", cache.Name, l.Name)
		}
	}
}

// servedColumns warns of a rollup's columns that the tile server shows, and that its tiles are not taken to carry.
func (c *pipelineChecker) servedColumns(ctx context.Context, of config.Layer, served tilejson.Layer) error {
	carried := of.Tiles().Properties
	if carried == nil && c.old != nil { // the default depends on the target's columns
		stored, err := c.old.Layers(ctx)
		if err != nil {
			return err
		}
		for _, l := range stored {
			if l.Name == of.Name {
				carried = l.Tiles.Properties
			}
		}
	}
	missed := slices.DeleteFunc(of.Rollup.ColumnNames(), func(name string) bool {
		return carried == nil || slices.Contains(carried, name) || !slices.Contains(served.Fields, name) ||
			name == config.RollupGeometry || slices.Contains(of.Rollup.GroupNames(), name)
	})
	if len(missed) > 0 {
		c.notef(Warning, "%s has %s, whose changes purge nothing; add %s to the rollup's tiles.properties", describe(served), quoted(missed), them(missed))
	}
	return nil
}
