package rollback

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/target"
	"github.com/georefresh/georefresh/sqlc"
)

// past is the earlier definitions whose rows the target still takes without loss.
type past struct {
	now *layout.Layout
	// since is the first of them, and obstacle says what sets it apart from the one before.
	since    int32
	obstacle string
	// narrower has those with fewer or narrower columns than now, by their numbers.
	narrower map[int32]*layout.Layout
}

func readPast(ctx context.Context, q *sqlc.Queries, p *pipeline.Pipeline) (past, error) {
	all := past{now: p.Layout, since: p.State.Definition, obstacle: "its definition was edited", narrower: map[int32]*layout.Layout{}}
	definitions, err := q.RetainedDefinitions(ctx, p.State.ID)
	later := p.Target
	for _, stored := range definitions {
		if stored.Number >= p.State.Definition {
			continue
		}
		var settings config.Definition
		var l layout.Layout
		if err := errors.Join(json.Unmarshal(stored.Settings, &settings), json.Unmarshal(stored.Layout, &l)); err != nil {
			return all, fault.Permanentf("run the version of georefresh that wrote it", "an earlier definition of %s cannot be read: %w", p.State.Name, err)
		}
		earlier := &target.Table{Settings: p.Config.Under(settings).Target, Layout: &l}
		if obstacle := misfit(earlier, later); obstacle != "" {
			all.obstacle = obstacle
			break
		}
		if all.since, later = stored.Number, earlier; !sameColumns(&l, p.Layout) {
			all.narrower[stored.Number] = &l
		}
	}
	return all, err
}

// misfit says why the rows of one definition cannot be restored under the next, or is "".
func misfit(earlier, later *target.Table) string {
	was, now := earlier.Layout, later.Layout
	sameKey := func(a, b pg.Column) bool { return a.Name == b.Name && a.KeyType() == b.KeyType() }
	switch {
	case !earlier.Settings.StoresLike(later.Settings) || was.Target != now.Target:
		return "the settings under target were edited"
	case !slices.EqualFunc(was.Key, now.Key, sameKey) || !slices.EqualFunc(was.SourceKey, now.SourceKey, sameKey):
		return "the key was changed"
	case was.Carried != now.Carried:
		return "the source became one of another kind"
	case was.Geometry.Name != now.Geometry.Name || was.Geometry.Bare != now.Geometry.Bare:
		return "the geometry's column was changed"
	}
	for _, old := range was.Columns() {
		if f, kept := now.Field(old.Name); !kept {
			return fmt.Sprintf("the column %q was dropped or renamed", old.Name)
		} else if !now.Holds(f.Column, old.Column) {
			return fmt.Sprintf("the column %q went from %s to %s", old.Name, old.Type, f.Type)
		}
	}
	for _, f := range now.Fields {
		// In the user's own table, it may have had values that no version holds.
		if _, had := was.Field(f.Name); !had && !now.Owned {
			return fmt.Sprintf("the column %q was not written then", f.Name)
		}
	}
	return ""
}

func sameColumns(a, b *layout.Layout) bool {
	return a.Geometry.Type == b.Geometry.Type &&
		slices.EqualFunc(a.Fields, b.Fields, func(a, b layout.Field) bool { return a.Name == b.Name && a.Type == b.Type })
}

// vals is the SQL for the old values of the version v, as the target would give them now.
func (p past) vals() string {
	return p.byDefinition("v.old_vals", func(was *layout.Layout) string {
		names := was.FieldNames()
		return "CASE WHEN v.old_active IS NOT NULL THEN ARRAY[" + pg.List(p.now.Fields, func(_ int, f layout.Field) string {
			// An added column has the subscript 0, and so is NULL.
			return fmt.Sprintf("v.old_vals[%d]::%s::text", slices.Index(names, f.Name)+1, f.Cast())
		}) + "] END"
	})
}

// geom is the same for its old geometry.
func (p past) geom() string {
	if shape, _ := p.now.Geometry.Shape(); !strings.HasPrefix(shape.Kind, "Multi") {
		return "v.old_geom"
	}
	return p.byDefinition("v.old_geom", func(*layout.Layout) string { return "ST_Multi(v.old_geom::geometry)::bytea" })
}

func (p past) byDefinition(otherwise string, convert func(was *layout.Layout) string) string {
	if len(p.narrower) == 0 {
		return otherwise
	}
	sql := "CASE (SELECT b.definition FROM georefresh.batch b WHERE b.pipeline_id = v.pipeline_id AND b.number = v.batch)"
	for _, number := range slices.Sorted(maps.Keys(p.narrower)) {
		sql += fmt.Sprintf(" WHEN %d THEN %s", number, convert(p.narrower[number]))
	}
	return sql + " ELSE " + otherwise + " END"
}
