package table

import "github.com/georefresh/georefresh/internal/source"

// Rows is a subquery of all the layer's rows, with a column for each of the layout's inputs.
func (t *Table) Rows() string { return t.layer(source.Filter{}) }
