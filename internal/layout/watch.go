package layout

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
)

// Watched is an entry of source.watch, held against its table. Without Via or
// Query, its Columns hold the layer's key.
type Watched struct {
	Table config.Table `json:"table"`
	// Columns are noted of each old and new row.
	Columns pg.Key `json:"columns"`
	// Assumed is set where they were found only by having the names of the layer's key.
	Assumed bool `json:"assumed,omitempty"`
	// Via has the earlier entries for the table whose columns Match equal Columns.
	Via   []int    `json:"via,omitempty"`
	Match []string `json:"match,omitempty"`
	Query string   `json:"query,omitempty"`
}

// HoldsKey reports whether the table's rows name the layer's keys themselves.
func (w Watched) HoldsKey() bool { return w.Via == nil && w.Query == "" }

// Over returns Query with a query of the changed rows as its table. That is materialized,
// or a shape would be parsed again for each row that it is held against.
func (w Watched) Over(changed string) string {
	return fmt.Sprintf("WITH changed AS MATERIALIZED (%s) SELECT * FROM %s q", changed, Subquery(w.Query))
}

// InspectWatched describes the tables of source.watch, in its order.
func InspectWatched(ctx context.Context, db pg.DB, settings config.Source) (tables []*pg.Relation, err error) {
	for _, w := range settings.Watch {
		table, err := pg.Inspect(ctx, db, w.Table)
		switch {
		case err != nil:
			return nil, fmt.Errorf("reading the watched table %s: %w", w.Table, err)
		case table == nil:
			return nil, fault.Permanentf("correct source.watch", "the watched table %s does not exist", w.Table)
		case table.Kind == View:
			return nil, fault.Permanentf("list the tables under it in source.watch", "%s is a view, and only a table can be watched", table.Table)
		case !table.IsTable():
			return nil, fault.Permanentf("use `capture: snapshot`", "%s is not a table of this database, so no trigger can watch it", table.Table)
		}
		tables = append(tables, table)
	}
	return tables, nil
}

// watch lays out source.watch. A source that is a table comes first, unasked.
func (r *resolver) watch() error {
	entries, tables := r.Definition.Source.Watch, r.source.Watched
	if len(entries) > 0 && r.source.IsTable() {
		entries, tables = append([]config.Watch{{}}, entries...), append([]*pg.Relation{r.source}, tables...)
	}
	for i, entry := range entries {
		w := Watched{Table: tables[i].Table, Query: entry.Query}
		names, remedy := entry.Columns, "correct source.watch"
		switch {
		case len(entry.Match) > 0:
			names = slices.Sorted(maps.Keys(entry.Match))
			if err := w.join(entry, names, tables[:i]); err != nil {
				return err
			}
		case len(entry.Key) > 0:
			names = entry.Key
		case entry.Query == "":
			names, w.Assumed = r.SourceKey.Names(), true
			remedy = "say in source.watch how its rows lead to the layer's keys, with `key`, `match` or `query`"
		}
		if w.HoldsKey() && len(names) != len(r.SourceKey) {
			return fault.Permanentf(remedy, "the watched table %s has the key %s, and the layer has %s", w.Table, pg.Quoted(names), pg.Quoted(r.SourceKey.Names()))
		}
		for _, name := range names {
			c, found := tables[i].Column(name)
			if !found {
				return fault.Permanentf(remedy, "the watched table %s has no column %q", w.Table, name)
			}
			w.Columns = append(w.Columns, pg.Column{Name: c.Name, Type: c.Type, Bare: c.Bare})
		}
		r.Watched = append(r.Watched, w)
	}
	return nil
}

// join ties w's columns of those names to one of the tables before it.
func (w *Watched) join(entry config.Watch, names []string, before []*pg.Relation) error {
	at := slices.IndexFunc(before, func(t *pg.Relation) bool {
		return entry.Via.Name == "" || entry.Via.Name == t.Table.Name && (entry.Via.Schema == "" || entry.Via.Schema == t.Table.Schema)
	})
	if at < 0 {
		return fault.Permanentf("list that one first in source.watch, beginning with the table that has the layer's key",
			"the watched table %s is matched with a table that is not watched before it", w.Table)
	}
	via := before[at]
	for i, t := range before {
		if t.OID == via.OID {
			w.Via = append(w.Via, i)
		}
	}
	for _, name := range names {
		if _, found := via.Column(entry.Match[name]); !found {
			return fault.Permanentf("name the column as that table has it, or name another table as `via`",
				"the watched table %s is matched with %s, which has no column %q", w.Table, via.Table, entry.Match[name])
		}
		w.Match = append(w.Match, entry.Match[name])
	}
	return nil
}
