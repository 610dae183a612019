package check

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/tilejson"
)

const (
	tileJSONTimeout = 10 * time.Second
	// deepestPurge is the highest value that tiles.maxzoom takes.
	deepestPurge = 24
)

// tileServer warns of what the tile server shows and the purges miss. Nothing
// here is an error, since no run asks that server.
func (c *pipelineChecker) tileServer(ctx context.Context, of config.Layer) {
	address, err := url.Parse(of.Tiles().TileJSON)
	if err != nil || address.Host == "" {
		return
	}
	bounded, cancel := context.WithTimeout(ctx, tileJSONTimeout)
	defer cancel()
	layers, err := tilejson.Fetch(bounded, of.Tiles().TileJSON)
	if err != nil {
		c.notef(Warning, "the TileJSON at %s cannot be read (%v), so the tile server's zooms and fields are not checked; "+
			"see that the server runs, and that tiles.tilejson is the URL of the layer's TileJSON", address.Host, err)
		return
	}
	ours := ownLayers(of, layers, address.Fragment)
	if len(ours) == 0 {
		var ids []string
		for _, l := range layers {
			ids = append(ids, l.ID)
		}
		c.notef(Warning, "the TileJSON at %s has the layers %s, and it is not clear which shows %s; end tiles.tilejson with # and that layer's name",
			address.Host, quoted(ids), of.Table())
	}
	for _, layer := range ours {
		if c.servedZooms(of.Tiles(), layer); of.Rollup == nil {
			c.fail(c.servedFields(ctx, layer))
		} else {
			c.fail(c.servedColumns(ctx, of, layer))
		}
	}
}

// ownLayers picks the layers that show one of ours: the one that is asked for, or
// the only one, or those named after it, its table or the table's view.
func ownLayers(of config.Layer, layers []tilejson.Layer, asked string) []tilejson.Layer {
	if len(layers) == 1 && (asked == "" || layers[0].ID == "") {
		return layers
	}
	t := of.Table()
	qualified := cmp.Or(t.Schema, "public") + "." + t.Name
	names := []string{of.Name, t.Name, t.Name + "_active", qualified, qualified + "_active"}
	if asked != "" {
		names = []string{asked}
	}
	return slices.DeleteFunc(slices.Clone(layers), func(l tilejson.Layer) bool { return !slices.Contains(names, l.ID) })
}

func (c *pipelineChecker) servedZooms(tiles config.Tiles, l tilejson.Layer) {
	if l.MinZoom > l.MaxZoom { // it is in none of the tiles that are served
		return
	}
	if l.MinZoom < tiles.MinZoom {
		c.notef(Warning, "%s has tiles at %s, which are never purged; set tiles.minzoom to %d, or the server's minzoom to %d",
			describe(l), zoomRange(l.MinZoom, min(l.MaxZoom, tiles.MinZoom-1)), min(l.MinZoom, deepestPurge), tiles.MinZoom)
	}
	if l.MaxZoom <= tiles.MaxZoom {
		return
	}
	has, remedy := "has", fmt.Sprintf("set the server's maxzoom to %d, above which maps enlarge that zoom's tiles", tiles.MaxZoom)
	if l.OpenEnded {
		has = "states no maxzoom, and so has"
	} else if l.MaxZoom <= deepestPurge {
		remedy += fmt.Sprintf(", or tiles.maxzoom to %d", l.MaxZoom)
	}
	c.notef(Warning, "%s %s tiles at %s, which are never purged; %s", describe(l), has, zoomRange(max(l.MinZoom, tiles.MaxZoom+1), l.MaxZoom), remedy)
}

func (c *pipelineChecker) servedFields(ctx context.Context, l tilejson.Layer) error {
	target, listed := c.settings.Target, c.settings.Tiles.Properties
	flag, batch := target.Soft() && slices.Contains(l.Fields, target.ActiveColumn), slices.Contains(l.Fields, target.BatchColumn)
	view := target.Table
	view.Name += "_active"
	if flag || batch && target.Soft() {
		own := slices.DeleteFunc(slices.Clone(l.Fields), func(f string) bool { return f != target.ActiveColumn && f != target.BatchColumn })
		c.notef(Warning, "%s has %s, so it publishes the table %s, with its deleted rows; publish the view %s instead", describe(l), quoted(own), target.Table, view)
	} else if batch {
		c.notef(Warning, "%s has %q, which changes also in tiles that are not purged; leave it out of the server's fields", describe(l), target.BatchColumn)
	}

	if listed == nil || c.drafted == nil {
		return nil
	}
	if l.Fields == nil {
		c.notef(Warning, "%s does not list its fields, so tiles.properties is not checked; "+
			"have the server list them, or take tiles.properties out, so that a change to any column purges", describe(l))
		return nil
	}
	missed, derived, err := c.unlisted(ctx, l.Fields)
	if len(missed) > 0 {
		c.notef(Warning, "%s has %s, whose changes purge nothing; add %s to tiles.properties", describe(l), quoted(missed), them(missed))
	}
	if len(derived) > 0 {
		c.notef(Warning, "%s has %s, which the pipeline does not write, and so purges nothing for; "+
			"take tiles.properties out, so that a change to any column purges, or leave %s out of the server's fields", describe(l), quoted(derived), them(derived))
	}
	return err
}

// unlisted returns the fields that tiles.properties lacks: the columns that the pipeline
// writes, and the target's other ones. A change of the key or the shape always purges.
func (c *pipelineChecker) unlisted(ctx context.Context, fields []string) (written, others []string, err error) {
	l, target := c.drafted.Layout, c.settings.Target
	existing, err := pg.Inspect(ctx, c.drafted.DB, l.Target)
	if existing == nil {
		existing = &pg.Relation{}
	}
	covered := slices.Concat(c.settings.Tiles.Properties, l.Key.Names(), []string{l.Geometry.Name, target.BatchColumn})
	if target.Soft() {
		covered = append(covered, target.ActiveColumn)
	}
	for _, name := range fields {
		_, isWritten := l.Field(name)
		column, exists := existing.Column(name)
		switch {
		case slices.Contains(covered, name):
		case isWritten:
			written = append(written, name)
		case exists && !column.Identity:
			others = append(others, name)
		}
	}
	return written, others, err
}

func describe(l tilejson.Layer) string {
	if l.ID == "" {
		return "the tile server"
	}
	return fmt.Sprintf("the tile server's layer %.80q", l.ID)
}

func zoomRange(from, to int) string {
	if from == to {
		return "zoom " + strconv.Itoa(from)
	}
	return fmt.Sprintf("zooms %d to %d", from, to)
}

func them(names []string) string {
	if len(names) == 1 {
		return "it"
	}
	return "them"
}

// quoted lists names, of which the server may have sent any number.
func quoted(names []string) string {
	const most = 50
	var list []string
	for _, name := range names[:min(len(names), most)] {
		list = append(list, fmt.Sprintf("%.80q", name))
	}
	if len(names) > most {
		list = append(list, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(list, ", ")
}
