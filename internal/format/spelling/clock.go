package spelling

import (
	"strings"

	"github.com/georefresh/georefresh/internal/record"
)

// readTime reads a time of day.
func readTime(text string) value {
	clock, rest := cutClock(ascii(text))
	if clock == "" || rest != "" {
		return value{}
	}
	v := value{text: clock, kind: record.Time}
	if len(text) == len("1:50") {
		v.grade = rare // a scale or a score
	}
	return v
}

// cutClock returns a time as HH:MM:SS with its fraction, or "" if the text starts with none.
func cutClock(text string) (clock, rest string) {
	hours, rest := cutDigits(text)
	rest, marked := strings.CutPrefix(rest, ":")
	minutes, rest := cutDigits(rest)
	seconds, fraction := "00", ""
	if after, has := strings.CutPrefix(rest, ":"); has {
		if seconds, rest = cutDigits(after); len(rest) > 1 && (rest[0] == '.' || rest[0] == ',') {
			fraction, rest = cutDigits(rest[1:])
		}
	}
	h, rest := cutHalfDay(small(hours), strings.TrimLeft(rest, " "))
	if !marked || len(hours) > 2 || h < 0 || h > 23 || !isSixtieth(minutes) || !isSixtieth(seconds) || len(fraction) > 9 {
		return "", ""
	}
	clock = twoDigits(h) + ":" + minutes + ":" + seconds
	if fraction = strings.TrimRight(fraction, "0"); fraction != "" {
		clock += "." + fraction
	}
	return clock, rest
}

func isSixtieth(digits string) bool { return len(digits) == 2 && digits < "60" }

// cutHalfDay applies AM or PM to an hour, which becomes -1 if it cannot have them.
func cutHalfDay(hour int, text string) (int, string) {
	for i, half := range []string{"am", "pm", "a.m.", "p.m."} {
		if len(text) < len(half) || !strings.EqualFold(text[:len(half)], half) {
			continue
		} else if hour < 1 || hour > 12 {
			return -1, ""
		}
		return hour%12 + i%2*12, strings.TrimLeft(text[len(half):], " ")
	}
	return hour, text
}

// readZone returns an offset as ISO 8601 has it. It knows no names but those of
// UTC, since others, such as CST, mean several zones.
func readZone(text string) (zone string, ok bool) {
	switch text {
	case "":
		return "", true
	case "Z", "z", "UTC", "GMT":
		return "Z", true
	}
	text = strings.TrimPrefix(strings.TrimPrefix(text, "UTC"), "GMT")
	if text == "" || text[0] != '+' && text[0] != '-' {
		return "", false
	}
	hours, minutes, marked := strings.Cut(text[1:], ":")
	if !marked && len(hours) == 4 {
		hours, minutes = hours[:2], hours[2:]
	} else if !marked {
		minutes = "00"
	}
	const furthest = 15 // that PostgreSQL takes
	switch h := small(hours); {
	case len(hours) > 2 || h < 0 || h > furthest || !allDigits(minutes) || !isSixtieth(minutes):
		return "", false
	case h == 0 && minutes == "00":
		return "Z", true
	default:
		return text[:1] + twoDigits(h) + ":" + minutes, true
	}
}
