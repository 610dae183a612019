package notify

import (
	"strings"

	"github.com/georefresh/georefresh/internal/config"
)

// maxSummary is PagerDuty's limit.
const maxSummary = 1024

// pagerDuty words an event for the Events API v2, which takes a repeat under the same key for the same alert.
func pagerDuty(ch config.Channel, e event) request {
	body := map[string]any{"routing_key": ch.RoutingKey, "dedup_key": "georefresh-" + e.Incident, "event_action": "resolve"}
	if e.Event != recovered {
		summary := e.Summary + ": " + e.Detail
		body["event_action"], body["payload"] = "trigger", map[string]any{
			"summary":        strings.ToValidUTF8(summary[:min(len(summary), maxSummary)], ""),
			"source":         "georefresh",
			"severity":       ch.Severity,
			"timestamp":      e.At,
			"component":      e.Pipeline,
			"class":          e.Condition,
			"custom_details": map[string]string{"detail": e.Detail, "remedy": e.Remedy},
		}
	}
	return newRequest(body)
}
