package config

import (
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"
)

// PoolSize is the most connections in each of a worker's pools.
//
// A step holds at most one connection to its source and one to the target, and
// briefly takes another. With one to spare, steps cannot starve each other.
// Following runs may work on as many changes again.
func (w Worker) PoolSize() int { return 2*w.Concurrency + 2 }

// use is one reason for a worker to connect to a database.
type use struct {
	database, purpose string
	// pools and singles count its pools, and the connections that it has beside them.
	pools, singles int
}

// uses lists all that a worker connects for. Reindexes and migrations draw on the target's pool.
func (c *Config) uses() map[use]bool {
	uses := map[use]bool{{databaseAt(c.Database), "the state, and LISTEN", 1, 1}: true}
	for name, p := range c.Pipelines {
		database := databaseAt(p.Source.Database)
		uses[use{database, p.Source.Database, 1, 0}] = true
		if p.Source.Capture == CaptureLogical {
			uses[use{database, "the stream of " + name + ", and a set-up or a count of its lag", 0, 2}] = true
		}
	}
	return uses
}

// databaseAt is the same for the URLs of different roles.
func databaseAt(url string) string {
	c, err := pgconn.ParseConfig(url)
	if err != nil {
		return url
	}
	return fmt.Sprint(c.Host, ":", c.Port, "/", c.Database)
}

// need returns the most connections that these uses can make to any one database.
func (w Worker) need(uses map[use]bool) (most int) {
	sums := map[string]int{}
	for u := range uses {
		sums[u.database] += u.pools*w.PoolSize() + u.singles
		most = max(most, sums[u.database])
	}
	return most
}

// Connections returns the most connections that a worker makes to any one database.
func (c *Config) Connections() int { return c.Worker.need(c.uses()) }

// fitConnections lowers the concurrency until worker.connections holds. Smaller pools alone could deadlock.
func (r *reader) fitConnections(c *Config) {
	w := &c.Worker
	if r.lines["worker.connections"] == 0 {
		return
	}
	uses := c.uses()
	for w.Concurrency > 1 && w.need(uses) > w.Connections {
		w.Concurrency--
	}
	if least := w.need(uses); least > w.Connections {
		r.reportf("worker.connections", "must be at least %d for these pipelines, not %d", least, w.Connections)
	}
}
