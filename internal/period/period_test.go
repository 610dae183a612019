package period

import (
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/require"
)

func in(t *testing.T, unit, zone string) Calendar {
	location, err := time.LoadLocation(zone)
	require.NoError(t, err)
	return Calendar{unit, location}
}

func at(text string) time.Time {
	moment, err := time.Parse("2006-01-02 15:04", text)
	if err != nil {
		panic(err)
	}
	return moment
}

func shown(spans ...Span) (texts []string) {
	for _, s := range spans {
		texts = append(texts, s.From.UTC().Format("01-02 15:04")+" to "+s.To.UTC().Format("01-02 15:04"))
	}
	return texts
}

func TestOf(t *testing.T) {
	for _, c := range []struct{ unit, zone, at, span, label string }{
		{Day, "Europe/London", "2026-03-29 12:00", "03-29 00:00 to 03-29 23:00", "20260329"},
		{Day, "Europe/London", "2026-10-24 23:00", "10-24 23:00 to 10-26 00:00", "20261025"},
		{Day, "America/Sao_Paulo", "2018-11-04 12:00", "11-04 03:00 to 11-05 02:00", "20181104"}, // it had no midnight
		{Hour, "Asia/Kolkata", "2026-01-01 00:10", "12-31 23:30 to 01-01 00:30", "20260101_05"},
		{Hour, "Europe/London", "2026-10-25 00:30", "10-25 00:00 to 10-25 01:00", "20261025_01"},
		{Hour, "Europe/London", "2026-10-25 01:30", "10-25 01:00 to 10-25 02:00", "20261025_01"},
		{Week, "", "2027-01-03 23:59", "12-28 00:00 to 01-04 00:00", "20261228"},
		{Month, "Asia/Tokyo", "2028-01-31 15:00", "01-31 15:00 to 02-29 15:00", "202802"},
		{Year, "", "2026-06-01 00:00", "01-01 00:00 to 01-01 00:00", "2026"},
	} {
		calendar := in(t, c.unit, c.zone)
		span := calendar.Of(at(c.at))
		require.Equal(t, []string{c.span}, shown(span), c)
		require.Equal(t, c.label, calendar.Label(span.From), c)
	}
}

func TestEveryTimeGetsOneSpan(t *testing.T) {
	var times []time.Time
	for moment := at("2010-01-01 00:00"); moment.Before(at("2012-01-05 00:00")); moment = moment.Add(25 * time.Minute) {
		times = append(times, moment)
	}
	// Their clocks have changed at midnight, just after it, by half an hour, and by a whole day.
	for _, zone := range []string{"America/Havana", "America/Sao_Paulo", "Asia/Beirut", "America/St_Johns", "Australia/Lord_Howe", "Pacific/Apia"} {
		for _, unit := range Units {
			calendar := in(t, unit, zone)
			spans := calendar.Missing(times, nil)
			for i := 1; i < len(spans); i++ {
				if !spans[i].From.Before(spans[i].To) || spans[i].From.Before(spans[i-1].To) {
					t.Fatal(zone, unit, shown(spans[i-1], spans[i]))
				}
			}
			require.Empty(t, calendar.Missing(times, spans), "%s %s", zone, unit)
		}
	}
}

func TestMissingFitsRoundWhatIsTaken(t *testing.T) {
	times := []time.Time{at("2026-03-02 00:00"), at("2026-03-10 12:00"), at("2026-03-11 00:00"), at("2026-03-20 00:00"), at("2026-09-09 00:00")}
	taken := []Span{{at("2026-03-10 00:00"), at("2026-03-11 00:00")}}
	require.Equal(t, []string{"03-01 00:00 to 03-10 00:00", "03-11 00:00 to 04-01 00:00", "09-01 00:00 to 10-01 00:00"},
		shown(in(t, Month, "").Missing(times, taken)...))
}

func TestCover(t *testing.T) {
	days := in(t, Day, "")
	times := []time.Time{at("2026-01-01 09:00"), at("2026-03-01 01:00"), at("2026-03-01 02:00"), at("2026-03-02 00:00"), at("2026-03-05 00:00")}
	require.Equal(t, []string{"01-01 00:00 to 01-02 00:00", "03-01 00:00 to 03-03 00:00", "03-05 00:00 to 03-06 00:00"}, shown(days.Cover(times, 3)...))
	require.Equal(t, []string{"01-01 00:00 to 01-02 00:00", "03-01 00:00 to 03-06 00:00"}, shown(days.Cover(times, 2)...))
	require.Empty(t, days.Cover(nil, 2))
}
