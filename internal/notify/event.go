package notify

import (
	"fmt"
	"time"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/secret"
	"github.com/georefresh/georefresh/sqlc"
)

// kinds has each type of channel. A new one is a file, a line here, and its keys in the package config.
var kinds = map[string]func(config.Channel, event) request{
	config.ChannelSlack:     slack,
	config.ChannelPagerDuty: pagerDuty,
	config.ChannelWebhook:   webhook,
}

const recovered = "recovered"

// event is the beginning of an incident, or its end. Its JSON is what a webhook gets.
type event struct {
	// Event is the condition, or recovered.
	Event     string `json:"event"`
	Condition string `json:"condition"`
	Pipeline  string `json:"pipeline"`
	// Incident is the same at the beginning and at the end.
	Incident string    `json:"incident"`
	At       time.Time `json:"at"`
	Summary  string    `json:"summary"`
	// Detail is the cause, as it was at the beginning. It may quote the source's data.
	Detail  string `json:"detail"`
	Remedy  string `json:"remedy,omitempty"`
	Removed bool   `json:"removed,omitempty"`
}

var wording = map[string]struct{ begun, ended, remedy string }{
	config.EventFailed:   {"has failed", "has recovered from its failure", "See `georefresh status %s`."},
	config.EventHeld:     {"is held", "has recovered, and is no longer held", "Run `georefresh approve %[1]s` or `georefresh reject %[1]s`."},
	config.EventDrifting: {"has drifted from its source", "has recovered from its drift", "Run `georefresh verify %s --repair`."},
}

// eventOf returns what a channel has to be told next.
func eventOf(n sqlc.LeaseNoticeRow) event {
	words := wording[n.Condition]
	e := event{Event: n.Condition, Condition: n.Condition, Pipeline: n.Pipeline, Incident: n.Incident, At: n.BeganAt.UTC(), Detail: secret.Scrub(n.Detail)}
	state := words.begun
	if n.Told && n.EndedAt != nil {
		e.Event, e.At, state = recovered, n.EndedAt.UTC(), words.ended
		if e.Removed = n.Removed; e.Removed {
			state = "has been removed"
		}
	} else {
		e.Remedy = fmt.Sprintf(words.remedy, n.Pipeline)
	}
	e.Summary = "georefresh: the pipeline " + n.Pipeline + " " + state
	return e
}
