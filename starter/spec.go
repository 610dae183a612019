package starter

import (
	"fmt"
	"time"

	"github.com/robfig/cron/v3"
	"go.temporal.io/sdk/client"
)

// specOf turns a schedule into Temporal's terms.
//
// Temporal could read a cron line itself, but it keeps only what it makes of it,
// which could not be compared with the line later. It also wants both the day of
// the month and the day of the week to match, where cron is content with either.
func specOf(s Schedule) (client.ScheduleSpec, error) {
	if s.Every != 0 {
		return every(s.Every), nil
	}
	parsed, err := cron.ParseStandard(s.Cron)
	if err != nil {
		return client.ScheduleSpec{}, fmt.Errorf("%q is not a cron line: %w", s.Cron, err)
	}
	line, ok := parsed.(*cron.SpecSchedule)
	if !ok { // @every, the only other kind
		return every(parsed.(cron.ConstantDelaySchedule).Delay), nil
	}

	calendar := func(daysOfMonth, daysOfWeek uint64) client.ScheduleCalendarSpec {
		return client.ScheduleCalendarSpec{
			Second: ranges(line.Second, 0, 59), Minute: ranges(line.Minute, 0, 59), Hour: ranges(line.Hour, 0, 23),
			DayOfMonth: ranges(daysOfMonth, 1, 31), Month: ranges(line.Month, 1, 12), DayOfWeek: ranges(daysOfWeek, 0, 6),
		}
	}
	const star, all = 1 << 63, ^uint64(0) // the parser marks a field that is * with its top bit
	calendars := []client.ScheduleCalendarSpec{calendar(line.Dom, line.Dow)}
	if (line.Dom|line.Dow)&star == 0 {
		calendars = []client.ScheduleCalendarSpec{calendar(line.Dom, all), calendar(all, line.Dow)}
	}
	return client.ScheduleSpec{Calendars: calendars, TimeZoneName: s.TimeZone}, nil
}

func every(interval time.Duration) client.ScheduleSpec {
	return client.ScheduleSpec{Intervals: []client.ScheduleIntervalSpec{{Every: interval}}}
}

// ranges returns the runs of set bits from first to last.
func ranges(bits uint64, first, last int) (runs []client.ScheduleRange) {
	for i := first; i <= last; i++ {
		switch n := len(runs); {
		case bits&(1<<i) == 0:
		case n > 0 && runs[n-1].End == i-1:
			runs[n-1].End = i
		default:
			runs = append(runs, client.ScheduleRange{Start: i, End: i, Step: 1})
		}
	}
	return runs
}
