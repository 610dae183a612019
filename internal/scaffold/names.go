package scaffold

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pg"
)

var unsafeInName = regexp.MustCompile(`[^a-z0-9_]+`)

// pipelineName makes a table's name fit for folders, URLs and workflow IDs.
func pipelineName(table string) string {
	return cmp.Or(strings.Trim(unsafeInName.ReplaceAllString(strings.ToLower(table), "_"), "_"), "layer")
}

// targetFor returns the target's settings, with georefresh's own columns named
// only where the source has taken their usual names.
func targetFor(source *pg.Relation, given config.Table) config.Target {
	target := config.Target{Table: given}
	if given.Name == "" {
		suffix := ""
		if source.Table.Schema == "live" {
			suffix = "_live"
		}
		room := config.MaxName - len("_active") - len(suffix)
		name := source.Table.Name
		target.Table = config.Table{Schema: "live", Name: strings.ToValidUTF8(name[:min(len(name), room)], "") + suffix}
	}
	if _, taken := source.Column("batch_id"); taken {
		target.BatchColumn = "georefresh_batch_id"
	}
	if c, taken := source.Column("is_active"); taken && c.Bare != "boolean" {
		target.ActiveColumn = "georefresh_is_active"
	}
	return target
}
