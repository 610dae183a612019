package config

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// Push opens POST /ingest/NAME on `georefresh serve`.
type Push struct {
	Token Secret `yaml:"token"`
	// MaxBacklog is how many features and deletes may wait before requests are turned away.
	MaxBacklog int `yaml:"max_backlog"`
}

// UnmarshalYAML decodes over the default, so that an explicit zero is refused.
func (p *Push) UnmarshalYAML(node *yaml.Node) error {
	*p = Push{MaxBacklog: 1_000_000}
	type plain Push
	return node.Decode((*plain)(p))
}

func (s *Source) derivePush() {
	if len(s.Key) == 0 { // so that one stray request without ids cannot key the layer by content
		s.Key = []string{"id"}
	}
}

func (r *reader) push(at string, p Push) {
	r.required(at+".token", string(p.Token))
	if strings.ContainsFunc(string(p.Token), func(c rune) bool { return c <= ' ' || c > '~' }) {
		r.reportf(at+".token", "may have only ASCII letters, digits and punctuation")
	}
	within(r, at+".max_backlog", p.MaxBacklog, 1, 100_000_000)
}
