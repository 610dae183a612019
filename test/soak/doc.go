// Package soak runs real workers on every kind of source through a long series
// of faults, and has an oracle judge what comes of it. See docs/soak.md.
package soak
