// Package watch captures the changes of a join, by triggers on the tables in it.
//
// A trigger notes only a few columns of each old and new row, so no join runs in
// the application's transaction. Detect follows those values to the layer's keys,
// through the tables as they are by then, and puts the keys into a spool.
//
// That misses nothing, whatever has happened in between. Of the changed rows on
// the way from a key to a value, take the one nearest to the key: the rows before
// it are as they were, so its old or new columns still lead there. The way never
// goes through the view itself, which may have lost the row.
package watch

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/spool"
	"github.com/georefresh/georefresh/internal/source/table"
	"github.com/georefresh/georefresh/internal/source/trigger"
)

// Prefix begins the footprint. That of a single trigger has no colon.
const Prefix = "audit_watch:"

// Capture is a [source.Capture].
type Capture struct {
	*table.Table
	name string
	// logs has a trigger capture for each of Layout.Watched, keyed by that one's columns.
	logs  []*trigger.Capture
	spool *spool.Spool
	state *pgxpool.Pool
}

// New returns the capture of a source whose layout has watched tables.
func New(env source.Env, t *table.Table) *Capture {
	sum := sha256.New()
	_, _ = fmt.Fprintln(sum, t.Key().Columns(""))
	for _, w := range t.Layout.Watched {
		_, _ = fmt.Fprintln(sum, w.Table.SQL(), w.Columns.Columns(""), w.Via, w.Match, w.Query)
	}
	c := &Capture{Table: t, state: env.State, name: fmt.Sprintf("%s%x", Prefix, sum.Sum(nil)[:8])}
	c.spool = spool.New(env, c.name, t)

	for i, w := range t.Layout.Watched {
		settings := *t.Pipeline
		settings.Source = config.Source{Table: w.Table, Capture: config.CaptureTrigger}
		watched := &table.Table{DB: t.DB, Pipeline: &settings, Layout: &layout.Layout{Source: w.Table, SourceKey: w.Columns}}
		c.logs = append(c.logs, trigger.New(watched, reader(env, c.name, i)))
	}
	return c
}

// reader names one entry's place in its audit table. Other entries and other
// definitions may share that table, and must be able to leave it on their own.
func reader(env source.Env, name string, entry int) string {
	return fmt.Sprintf("%s/%s/%d", env.UID, name, entry)
}

// Footprint implements [source.Capture].
func (c *Capture) Footprint() string {
	names := []string{c.name}
	for _, log := range c.logs {
		names = append(names, log.Footprint())
	}
	return strings.Join(names, " ")
}

// Remove takes away the capture with that footprint, but for the triggers that others read.
func Remove(ctx context.Context, env source.Env, footprint string) error {
	names := strings.Fields(footprint)
	for i, audit := range names[1:] {
		if err := trigger.Remove(ctx, env.DB, audit, reader(env, names[0], i)); err != nil {
			return err
		}
	}
	return spool.New(env, names[0], nil).Remove(ctx)
}

// Setup implements [source.Capture].
func (c *Capture) Setup(ctx context.Context) (all []string, err error) {
	if err := c.probe(ctx); err != nil {
		return nil, err
	}
	for _, log := range c.logs {
		statements, err := log.Setup(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, slices.DeleteFunc(statements, func(s string) bool { return slices.Contains(all, s) })...)
	}
	return all, nil
}

// Install implements [source.Capture]. It takes one table at a time, since a lock
// on several could deadlock with the application.
func (c *Capture) Install(ctx context.Context) error {
	for _, log := range c.logs {
		if err := log.Install(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Grants implements [source.Capture].
func (c *Capture) Grants(role string) (all []string) {
	for _, log := range c.logs {
		all = append(all, log.Grants(role)...)
	}
	return all
}

// Rereads implements [source.Capture].
func (c *Capture) Rereads() bool { return false }
