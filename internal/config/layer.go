package config

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// Layer is what the file says of one layer: a pipeline's target, or a rollup with a geometry.
type Layer struct {
	Name     string
	Pipeline *Pipeline
	// Rollup is nil for the pipeline's target.
	Rollup *Rollup
}

// Tiles returns the layer's settings.
func (l Layer) Tiles() Tiles {
	if l.Rollup != nil {
		return l.Rollup.Tiles
	}
	return l.Pipeline.Tiles
}

// Table returns the table that the layer shows.
func (l Layer) Table() Table {
	if l.Rollup != nil {
		return l.Rollup.Table
	}
	return l.Pipeline.Target.Table
}

// Label tells one of the layer's caches from its namesakes in the pipeline's other layers.
func (l Layer) Label(cache string) string {
	if l.Rollup != nil {
		return l.Name + "/" + cache
	}
	return cache
}

// Layers returns the pipeline's own layer, and then its rollups'.
func (p *Pipeline) Layers() []Layer {
	layers := []Layer{{Name: p.Name, Pipeline: p}}
	for i := range p.Rollups {
		if rollup := &p.Rollups[i]; rollup.HasGeometry() {
			layers = append(layers, Layer{Name: rollup.Layer, Pipeline: p, Rollup: rollup})
		}
	}
	return layers
}

// ServedLayer returns the layer that `serve` offers under a name.
func (c *Config) ServedLayer(name string) (l Layer, found bool) {
	l, found = c.served[name]
	return l, found
}

// ServedLayers returns the names of those layers, in order.
func (c *Config) ServedLayers() []string { return slices.Sorted(maps.Keys(c.served)) }

var unsafeInName = regexp.MustCompile(`^-|[^A-Za-z0-9_-]`)

// LayerName returns the name that a rollup's layer has by default.
func LayerName(rollup Table) string { return unsafeInName.ReplaceAllString(rollup.Name, "_") }

// deriveLayers names the rollups' layers, and fills in what their tiles inherit.
func (r *reader) deriveLayers(c *Config, folder string) {
	c.served = map[string]Layer{}
	for name, p := range c.Pipelines {
		for i := range p.Rollups {
			if rollup := &p.Rollups[i]; rollup.HasGeometry() {
				r.deriveLayer(fmt.Sprintf("pipelines.%s.rollups[%d]", name, i), p, rollup, folder)
			}
		}
		for _, l := range p.Layers() {
			if l.Rollup == nil || l.Rollup.Serve {
				c.served[l.Name] = l
			}
		}
	}
}

func (r *reader) deriveLayer(at string, p *Pipeline, rollup *Rollup, folder string) {
	given := func(key string) bool { return r.lines[at+"."+key] != 0 }
	if !given("layer") {
		rollup.Layer = LayerName(rollup.Table)
	}
	rollup.Serve = rollup.Serve || !given("serve")

	inherited := p.TilesFor(rollup.Layer)
	if rollup.OwnCaches = given("tiles.purge"); rollup.OwnCaches { // these keys go with the caches
		rollup.Tiles.derive(folder, p.Follow)
		inherited.LiveAfter, inherited.PublicURL, inherited.OriginURL = rollup.Tiles.LiveAfter, "", ""
	}
	for field, value := range reflect.ValueOf(&rollup.Tiles).Elem().Fields() {
		if !given("tiles." + field.Tag.Get("yaml")) {
			value.Set(reflect.ValueOf(inherited).FieldByIndex(field.Index))
		}
	}
	rollup.Tiles.noticeLogins()
}

// layers checks the rollups' layers. Their names share /tiles/ and the tile lists' folders with the pipelines'.
func (r *reader) layers(c *Config) {
	owners := map[string]string{}
	for name := range c.Pipelines {
		owners[name] = "the pipeline " + name
	}
	for _, name := range c.Names() {
		for i, rollup := range c.Pipelines[name].Rollups {
			at := fmt.Sprintf("pipelines.%s.rollups[%d]", name, i)
			switch other, taken := owners[rollup.Layer]; {
			case !rollup.HasGeometry():
				r.absent(at, "is only for a rollup with a geometry, which a grid or regions give it", "layer", "serve", "tiles")
				continue
			case rollup.Table.Name == "":
				continue
			case !safeName.MatchString(rollup.Layer):
				r.reportf(at+".layer", nameRule)
			case taken:
				r.reportf(at+".layer", "%q is the layer of %s too; give this one another name with `layer`", rollup.Layer, other)
			}
			owners[rollup.Layer] = "the rollup " + rollup.Table.String()
			if r.lines[at+".tiles"] != 0 {
				r.rollupTiles(at+".tiles", rollup)
			}
		}
	}
}

func (r *reader) rollupTiles(at string, rollup Rollup) {
	r.tiles(at, rollup.Tiles)
	for _, name := range rollup.Tiles.Properties {
		if !slices.Contains(rollup.ColumnNames(), name) {
			r.reportf(at+".properties", "the rollup has no column %q, but %s", name, strings.Join(rollup.ColumnNames(), ", "))
		}
	}
}
