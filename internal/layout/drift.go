package layout

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
)

// Drift names the first column that the source has dropped, renamed, replaced or
// narrowed. Nothing may be written until that is settled. A new or a widened column is no drift.
func (l *Layout) Drift(pipeline string, current *pg.Relation) error {
	if l.Provisional {
		return nil
	}
	backfill := fmt.Sprintf("run `georefresh backfill %s`", pipeline)
	source := "the source " + l.Source.String()
	if l.Carried { // its layout bears the pipeline's name
		source = "the source of " + pipeline
	} else if l.SourceKind == "" {
		source = "the source table " + l.Source.String()
	}
	for _, input := range l.Inputs {
		now, found := current.Column(input.Name)
		switch name := l.renamed(input, current); {
		case name != "":
			return fault.Permanentf("rename it back, or "+backfill+" to follow a rename",
				"%s has renamed its column %q to %q", source, input.Name, name)
		case !found:
			return fault.Permanentf("bring it back, or "+backfill+" to go on without it", "%s has lost its column %q", source, input.Name)
		case !l.Holds(now, input.Column):
			return fault.Permanentf("change it back, or "+backfill+" to adopt the new type",
				"the column %q of %s has changed from %s to %s", input.Name, source, input.Type, now.Type)
		case now.Number != input.Number && now.Number != 0 && input.Number != 0:
			return fault.Permanentf(backfill+" to copy the new one",
				"the column %q of %s is not the one that was read before: it was replaced, or restored from a backup", input.Name, source)
		}
	}
	return nil
}

// renamed returns the new name of a column that has lost its own, or "". Only its number
// in the very same table tells that it is the same column. In one that was made anew, it may be a private one's.
func (l *Layout) renamed(input Input, source *pg.Relation) string {
	if source.OID != l.SourceOID {
		return ""
	}
	current := source.Columns
	at := slices.IndexFunc(current, func(c pg.Column) bool { return c.Number == input.Number && l.Holds(c, input.Column) })
	if _, kept := pg.Find(current, input.Name); kept || at < 0 || input.Number == 0 || l.InputType(current[at].Name) != "" {
		return ""
	}
	return current[at].Name
}

// Following returns the layout under the names that the source's columns have
// now, so that a renamed column counts as the one that it was, and not as a new one.
func (l *Layout) Following(source *pg.Relation) *Layout {
	renamed := map[string]string{}
	for _, input := range l.Inputs {
		if source.Table == l.Source {
			renamed[input.Name] = l.renamed(input, source)
		}
	}
	follow := func(name *string) { *name = cmp.Or(renamed[*name], *name) }

	next := *l
	next.Inputs, next.SourceKey, next.Fields = slices.Clone(l.Inputs), slices.Clone(l.SourceKey), slices.Clone(l.Fields)
	for i := range next.Inputs {
		follow(&next.Inputs[i].Name)
	}
	for i := range next.SourceKey {
		follow(&next.SourceKey[i].Name)
	}
	for i := range next.Fields {
		follow(&next.Fields[i].From)
	}
	follow(&next.Geometry.From)
	follow(&next.ActiveInput)
	return &next
}
