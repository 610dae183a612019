package config

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
)

// writesAny reports whether the pipeline keeps one of these relations.
func (p *Pipeline) writesAny(tables []Table) bool {
	target := p.Target.Table
	kept := []Table{target, {Schema: target.Schema, Name: target.Name + "_active"}, p.Target.History}
	for _, r := range p.Rollups {
		kept = append(kept, r.Table)
	}
	return slices.ContainsFunc(kept, func(t Table) bool { return t.Name != "" && slices.ContainsFunc(tables, t.is) })
}

// Writes reports whether some pipeline keeps a relation.
func (c *Config) Writes(table Table) bool {
	return len(c.where(func(name string) bool { return c.Pipelines[name].writesAny([]Table{table}) })) > 0
}

// tablesIn lists the relations that a source reads in one database, as far as the file names them.
func (s Source) tablesIn(database string) (tables []Table) {
	if s.Carries() || !sameDatabase(s.Database, database) {
		return nil
	}
	for _, w := range s.Watch {
		tables = append(tables, w.Table)
	}
	return append(tables, s.Table)
}

func (p *Pipeline) regionTables() (tables []Table) {
	for _, r := range p.Rollups {
		if r.Regions != nil {
			tables = append(tables, r.Regions.Table)
		}
	}
	return tables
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
		p.Source.Chained = len(p.Upstream) > 0 && !p.Source.Carries()
		sources, regions := p.Source.tablesIn(c.Database), p.regionTables()
		for name, other := range c.Pipelines {
			feedsSource := other != p && other.writesAny(sources)
			if feedsSource || other != p && other.writesAny(regions) {
				p.Upstream = append(p.Upstream, name)
			}
			p.Source.Chained = p.Source.Chained || feedsSource
		}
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
