package layout

import (
	"slices"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pg"
)

// NewColumns lists the source's columns that came after the layout, and of which the definition says nothing.
func (l *Layout) NewColumns(d config.Definition, source *pg.Relation) []pg.Column {
	if d.Transform.Columns != nil || l.Provisional {
		return nil
	}
	l = l.Following(source)
	return slices.DeleteFunc(slices.Clone(source.Columns), func(c pg.Column) bool {
		return l.Takes(c.Name) || slices.Contains(d.Transform.Exclude, c.Name) || d.Transform.Expressions[c.Name] != "" || isUpstreamBatch(d, c.Name)
	})
}

// isUpstreamBatch reports whether a source column is another pipeline's batch column, which this one's own replaces.
func isUpstreamBatch(d config.Definition, column string) bool {
	return d.Source.Chained && column == d.Target.BatchColumn && d.Transform.Rename[column] == ""
}

// Takes reports whether a source column was let through, be it to a target that computes it.
func (l *Layout) Takes(column string) bool {
	return column == l.ActiveInput || slices.Contains(l.Computed, column) ||
		slices.ContainsFunc(l.Columns(), func(f Field) bool { return f.From == column })
}

// wants reports whether a source column is copied. With no list of columns, those
// are the ones that the source had when the pipeline first read it, the new ones
// that are admitted, and any that an edit has brought in.
func (r *resolver) wants(column string, earlier *Earlier) bool {
	now := r.Definition
	if now.Transform.Columns != nil {
		return slices.Contains(now.Transform.Columns, column)
	}
	if isUpstreamBatch(now, column) {
		return false
	}
	if earlier == nil || earlier.Layout.Provisional {
		return true
	}
	was := earlier.Definition
	if earlier.Layout.Takes(column) || now.Transform.Rename[column] != "" || slices.Contains(was.Transform.Exclude, column) ||
		now.Source.Columns[column] != "" && was.Source.Columns[column] == "" {
		return true
	}
	if admitted, asked := earlier.Admitted[column]; asked {
		return admitted
	}
	return was.Transform.Columns != nil || r.readsAnother(earlier)
}

// readsAnother reports whether the source is not the earlier one. A table under a new name still is.
func (r *resolver) readsAnother(earlier *Earlier) bool {
	renamed := r.source.OID != 0 && r.source.OID == earlier.Layout.SourceOID
	return earlier.Layout.Source != r.source.Table && !renamed || earlier.Definition.Source.Query != r.Definition.Source.Query
}
