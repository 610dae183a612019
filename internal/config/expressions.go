package config

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// Expression is a column and the SQL that fills it.
type Expression struct {
	Name string `json:"name"`
	SQL  string `json:"sql"`
}

// Expressions is a mapping of columns to SQL that keeps the file's order.
type Expressions []Expression

// Names returns the columns' names.
func (e Expressions) Names() (names []string) {
	for _, column := range e {
		names = append(names, column.Name)
	}
	return names
}

// UnmarshalYAML reads a mapping.
func (e *Expressions) UnmarshalYAML(node *yaml.Node) error {
	var sql map[string]string
	if err := node.Decode(&sql); err != nil {
		return err
	}
	for _, name := range keysOf(node) {
		if !slices.Contains(e.Names(), name) { // a key may override a merged one
			*e = append(*e, Expression{Name: name, SQL: sql[name]})
		}
	}
	return nil
}

// keysOf lists a mapping's keys, and in the place of a `<<` those that it merges.
func keysOf(node *yaml.Node) (keys []string) {
	if node.Kind == yaml.AliasNode {
		return keysOf(node.Alias)
	}
	for i, child := range node.Content {
		switch {
		case node.Kind == yaml.SequenceNode, i%2 == 1 && node.Content[i-1].Tag == "!!merge":
			keys = append(keys, keysOf(child)...)
		case i%2 == 0 && child.Tag != "!!merge":
			keys = append(keys, child.Value)
		}
	}
	return keys
}
