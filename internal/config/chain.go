package config

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
)

// writes lists the relations that a pipeline keeps.
func (p *Pipeline) writes() []Table {
	table := p.Target.Table
	return []Table{table, {Schema: table.Schema, Name: table.Name + "_active"}}
}

// reads lists the relations that a pipeline reads in the database at home, as far as the file names them.
func (p *Pipeline) reads(home string) (tables []Table) {
	if p.Source.Carries() || !sameDatabase(p.Source.Database, home) {
		return nil
	}
	for _, w := range p.Source.Watch {
		tables = append(tables, w.Table)
	}
	return append(tables, p.Source.Table)
}

// sameDatabase reports whether two URLs lead to one database, whatever their roles.
func sameDatabase(a, b string) bool {
	if a == b {
		return true
	}
	first, errA := pgconn.ParseConfig(a)
	second, errB := pgconn.ParseConfig(b)
	return errA == nil && errB == nil && first.Host == second.Host && first.Port == second.Port &&
		cmp.Or(first.Database, first.User) == cmp.Or(second.Database, second.User)
}

// is takes a name without a schema to be in public, as the default search path has it.
func (t Table) is(other Table) bool {
	return t.Name == other.Name && cmp.Or(t.Schema, "public") == cmp.Or(other.Schema, "public")
}

// deriveChains adds to each pipeline's Upstream those whose tables it reads.
func (c *Config) deriveChains() {
	for _, p := range c.Pipelines {
		reads := p.reads(c.Database)
		for name, other := range c.Pipelines {
			if other != p && slices.ContainsFunc(other.writes(), func(t Table) bool { return slices.ContainsFunc(reads, t.is) }) {
				p.Upstream = append(p.Upstream, name)
			}
		}
	}
	for _, p := range c.Pipelines {
		p.Source.Chained = len(p.Upstream) > 0
	}
}

func (r *reader) chains(c *Config) {
	for name, p := range c.Pipelines {
		for i, other := range p.Upstream {
			if c.Pipelines[other] == nil || other == name {
				r.reportf(fmt.Sprintf("pipelines.%s.upstream[%d]", name, i), "%q is not another pipeline of this file", other)
			}
		}
	}
}

// Upstream returns the pipelines that feed one directly, by name.
func (c *Config) Upstream(name string) []string {
	return c.where(func(other string) bool { return c.feeds(other, name) })
}

// Downstream returns the pipelines that one feeds directly, by name.
func (c *Config) Downstream(name string) []string {
	return c.where(func(other string) bool { return c.feeds(name, other) })
}

func (c *Config) feeds(from, to string) bool {
	p := c.Pipelines[to]
	return p != nil && slices.Contains(p.Upstream, from)
}

func (c *Config) where(keep func(name string) bool) []string {
	return slices.DeleteFunc(c.Names(), func(name string) bool { return !keep(name) })
}

// Before returns all that lead to a pipeline, each after those that feed it.
func (c *Config) Before(name string) []string {
	order := finishingOrder(name, c.Upstream)
	return order[:len(order)-1]
}

// After returns all that a pipeline leads to, each after those that feed it. With
// unscheduled, it stops at those that have a schedule of their own.
func (c *Config) After(name string, unscheduled bool) []string {
	order := finishingOrder(name, func(name string) []string {
		next := slices.DeleteFunc(c.Downstream(name), func(next string) bool { return unscheduled && !c.Pipelines[next].Schedule.IsZero() })
		slices.Reverse(next) // so that equals end up by name
		return next
	})
	slices.Reverse(order)
	return order[1:]
}

// finishingOrder lists all that can be reached from start, each after what it leads to. A loop is gone round once.
func finishingOrder(start string, next func(string) []string) (order []string) {
	seen := map[string]bool{}
	var visit func(string)
	visit = func(name string) {
		if seen[name] {
			return
		}
		seen[name] = true
		for _, other := range next(name) {
			visit(other)
		}
		order = append(order, name)
	}
	visit(start)
	return order
}
