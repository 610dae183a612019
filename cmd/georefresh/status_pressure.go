package main

import (
	"fmt"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/status"
)

func backpressureText(b *status.Backpressure) string {
	text := b.Mode + ", not in force"
	if b.Active {
		text = b.Mode + ", in force"
	}
	if b.Shed > 0 {
		text += "; " + counted(b.Shed, "report", "reports") + " shed"
	}
	if b.TrackEnds > 0 {
		text += "; " + counted(b.TrackEnds, "end of a track", "ends of tracks") + " waiting"
	}
	if b.Unsnapped > 0 {
		text += "; " + counted(b.Unsnapped, "row", "rows") + " yet to be snapped"
	}
	return text
}

func backpressureNotes(b *status.Backpressure) []string {
	if b == nil || !b.Active {
		return nil
	}
	does := "puts off optional work"
	if b.Mode == config.Shed {
		does = "sheds reports"
	}
	return []string{fmt.Sprintf("it %s until its lag recovers; that began %s, when %s", does, timeAgo(b.Since), b.Cause)}
}
