package config

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/georefresh/georefresh/internal/secret"
)

// The types of channel.
const (
	ChannelSlack     = "slack"
	ChannelPagerDuty = "pagerduty"
	ChannelWebhook   = "webhook"
)

// The conditions of a pipeline that a channel can be told of.
const (
	EventFailed   = "failed"
	EventHeld     = "held"
	EventDrifting = "drifting"
)

const maxChannels = 100

// Channel is one place that is told when a pipeline gets into trouble, and out of it.
type Channel struct {
	Type string `yaml:"type"`
	// Name holds its place in the state schema.
	Name string `yaml:"name"`
	// Pipelines and Events have all there are, unless the file names some.
	Pipelines []string `yaml:"pipelines"`
	Events    []string `yaml:"events"`

	URL        string            `yaml:"url"`
	RoutingKey Secret            `yaml:"routing_key"`
	Severity   string            `yaml:"severity"`
	Headers    map[string]string `yaml:"headers"`
	Secret     string            `yaml:"secret"`
}

var channelKeys = map[string]string{ChannelSlack: "", ChannelPagerDuty: "routing_key severity", ChannelWebhook: "headers secret"}

func (c *Config) deriveChannels() {
	for i := range c.Notify {
		ch := &c.Notify[i]
		ch.Name = cmp.Or(ch.Name, ch.Type)
		if ch.Pipelines == nil {
			ch.Pipelines = c.Names()
		}
		if ch.Events == nil {
			ch.Events = []string{EventFailed, EventHeld, EventDrifting}
		}
		switch ch.Type {
		case ChannelPagerDuty:
			ch.URL, ch.Severity = cmp.Or(ch.URL, "https://events.pagerduty.com/v2/enqueue"), cmp.Or(ch.Severity, "error")
		case ChannelSlack:
			secret.AddCredential(ch.URL)
		}
	}
}

func (r *reader) channels(c *Config) {
	if len(c.Notify) > maxChannels {
		r.reportf("notify", "may have at most %d entries", maxChannels)
		return
	}
	for i, ch := range c.Notify {
		at := fmt.Sprintf("notify[%d]", i)
		r.channel(at, ch)
		if slices.ContainsFunc(c.Notify[:i], func(other Channel) bool { return other.Name == ch.Name }) {
			r.reportf(at+".name", "another channel is named %q too; give each a name of its own", ch.Name)
		}
		for _, name := range ch.Pipelines {
			if c.Pipelines[name] == nil {
				r.reportf(at+".pipelines", "there is no pipeline %q; the file has %s", name, strings.Join(c.Names(), ", "))
			}
		}
	}
}

func (r *reader) channel(at string, ch Channel) {
	keys, known := channelKeys[ch.Type]
	if !known {
		r.oneOf(at+".type", ch.Type, ChannelSlack, ChannelPagerDuty, ChannelWebhook)
		return
	}
	r.only(at, reflect.TypeFor[Channel](), "a channel of type "+ch.Type, "type name pipelines events url "+keys)
	r.httpURL(at+".url", ch.URL)
	if !safeName.MatchString(ch.Name) {
		r.reportf(at+".name", nameRule)
	}
	for _, event := range ch.Events {
		r.oneOf(at+".events", event, EventFailed, EventHeld, EventDrifting)
	}
	for name, value := range ch.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			r.reportf(at+".headers", "has a character that HTTP does not allow in a header") // a name may be a whole line, and so secret
		}
	}
	if ch.Type == ChannelPagerDuty {
		r.required(at+".routing_key", string(ch.RoutingKey))
		r.oneOf(at+".severity", ch.Severity, "critical", "error", "warning", "info")
	}
}
