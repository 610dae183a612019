package notify

import (
	"strings"

	"github.com/georefresh/georefresh/internal/config"
)

// Slack reads mentions and links between < and >, whatever else is turned off.
var slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// slack words an event for an incoming webhook. It is plain text, since it may quote the source's data.
func slack(_ config.Channel, e event) request {
	text := e.Summary + "."
	if e.Event != recovered {
		text += "\n" + e.Detail + "\n" + e.Remedy
	}
	return newRequest(map[string]any{"text": slackEscapes.Replace(text), "mrkdwn": false, "unfurl_links": false, "unfurl_media": false})
}
