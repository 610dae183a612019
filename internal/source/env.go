package source

import (
	"io"
	"log/slog"
	"sync"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/layout"
)

// Env is what a source is made from. Every step makes its own, so that must cost nothing.
type Env struct {
	Pipeline *config.Pipeline
	// Layout is nil while the source is only being described.
	Layout *layout.Layout
	// DB is the source's database, which for a source that carries its rows is the state's.
	DB *pgxpool.Pool
	// State is the database with the state schema. A step that reads rows holds one of its connections already.
	State *pgxpool.Pool
	// ID and UID are the pipeline's in the state schema. They are zero before its
	// first run, and then that schema may not exist.
	ID  int32
	UID string

	Log     *slog.Logger
	Clients *Clients
}

// Clients keeps connections that should outlive a step, until the process ends.
// They only save time: any worker can take any step.
type Clients struct {
	mu   sync.Mutex
	open map[string]io.Closer
}

// Keep returns the client of that name, and opens it if there is none. open must not block.
func Keep[T io.Closer](c *Clients, name string, open func() (T, error)) (T, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if client, has := c.open[name].(T); has {
		return client, nil
	}
	client, err := open()
	if err == nil {
		if c.open == nil {
			c.open = map[string]io.Closer{}
		}
		c.open[name] = client
	}
	return client, err
}

// Close closes them all.
func (c *Clients) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, client := range c.open {
		_ = client.Close()
	}
	c.open = nil
}
