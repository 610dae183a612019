package kafka

import (
	"github.com/georefresh/georefresh/internal/record"
	"github.com/georefresh/georefresh/internal/relay"
	"github.com/georefresh/georefresh/internal/source/inbox"
)

// besideBytes is the size of the largest delivery that shares the memory with the next.
const besideBytes = 4 << 20

// courier has the inbox take one delivery while the messages of the next are decoded.
type courier struct {
	relay   relay.Relay
	deliver func(inbox.Delivery) error
	ask     record.Known
	// types has the answers that the decoder has needed, as they were before the delivery under way.
	types map[string]record.Type
}

func (c *courier) send(bytes int, d inbox.Delivery) error {
	if err := c.relay.Wait(); err != nil {
		return err
	}
	if bytes > besideBytes {
		clear(c.types)
		return c.deliver(d)
	}
	for name := range c.types {
		c.types[name] = c.ask(name)
	}
	return c.relay.Pass(func() error { return c.deliver(d) })
}

// known implements [record.Known]. The delivery under way may give a column its first type, so it waits for that.
func (c *courier) known(name string) record.Type {
	if t := c.types[name]; t != "" {
		return t
	}
	_ = c.relay.Wait() // the relay keeps the error
	t := c.ask(name)
	if t != "" && len(c.types) < record.MaxColumns {
		c.types[name] = t
	}
	return t
}
