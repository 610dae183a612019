// Package inbox keeps the rows of a source that carries them.
package inbox
