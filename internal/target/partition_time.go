package target

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/georefresh/georefresh/internal/period"
	"github.com/georefresh/georefresh/internal/pg"
)

// A date, or a timestamp without time zone, is what a clock showed in target.partition.time_zone.
// Go and the state schema hold it as that reading in UTC. This is called the column's time.

// Dated is the times that a partition can be made for. Both Go and PostgreSQL spell these and their periods' ends plainly.
var Dated = period.Span{From: time.Date(2, 1, 1, 0, 0, 0, 0, time.UTC), To: time.Date(9998, 1, 1, 0, 0, 0, 0, time.UTC)}

var zones sync.Map // by name, since loading one reads a file

// Zone returns target.partition.time_zone.
func (t *Table) Zone() *time.Location {
	name := t.Settings.Partition.TimeZone
	if zone, loaded := zones.Load(name); loaded {
		return zone.(*time.Location)
	}
	zone, err := time.LoadLocation(name)
	if err != nil { // the configuration has checked it
		return time.UTC
	}
	zones.Store(name, zone)
	return zone
}

func (t *Table) timeType() string {
	field, _ := t.Time()
	return field.Bare
}

func (t *Table) zoned() bool { return t.timeType() == "timestamp with time zone" }

func (t *Table) calendar() period.Calendar {
	if t.zoned() {
		return period.Calendar{Unit: t.Settings.Partition.Every, Zone: t.Zone()}
	}
	return period.Calendar{Unit: t.Settings.Partition.Every, Zone: time.UTC}
}

// ColumnTime returns the value that the time column has for a moment.
func (t *Table) ColumnTime(moment time.Time) time.Time {
	if t.zoned() {
		return moment.UTC()
	}
	_, offset := moment.In(t.Zone()).Zone()
	reading := moment.Add(time.Duration(offset) * time.Second).UTC()
	if t.timeType() == "date" {
		return reading.Truncate(24 * time.Hour)
	}
	return reading
}

// Horizon returns the column's time before which a row is late, if it arrives at a moment.
func (t *Table) Horizon(moment time.Time) time.Time {
	return t.ColumnTime(moment.Add(-t.Settings.Partition.Lateness))
}

// Latest returns the column's time after which a row is too far ahead at a moment.
func (t *Table) Latest(moment time.Time) time.Time {
	return t.ColumnTime(moment.Add(t.Settings.Partition.Ahead))
}

// KeptFrom returns the column's time before which no row is kept at a moment. It is the start of
// a period, so a row that was dropped with its partition is before it for good.
func (t *Table) KeptFrom(moment time.Time) time.Time {
	if t.Settings.Partition.Keep == 0 {
		return time.Time{}
	}
	return t.calendar().Of(t.ColumnTime(moment.Add(-t.Settings.Partition.Keep))).From.UTC()
}

// TimeInKey returns the place of the time column in a key value, from 1.
func (t *Table) TimeInKey() int32 {
	return int32(slices.Index(t.Layout.Key.Names(), t.Settings.TimeColumn) + 1)
}

// TimeOfKey is the SQL for the column's time in a key value, as a timestamptz.
func (t *Table) TimeOfKey(key string) string {
	return t.instant(fmt.Sprintf("(%s::text[])[%d]", key, t.TimeInKey()))
}

// Unkept is the SQL for "the row with a key value may have been dropped with its partition by now".
func (t *Table) Unkept(key string, now time.Time) string {
	if !t.Partitioned() {
		return "false"
	}
	return fmt.Sprintf("(%s < %s)", t.TimeOfKey(key), literal(t.KeptFrom(now)))
}

// instant is the SQL for the column's time in a text, as a timestamptz.
func (t *Table) instant(text string) string {
	if t.zoned() {
		return text + "::timestamptz"
	}
	return fmt.Sprintf("(%s::%s::timestamp AT TIME ZONE 'UTC')", text, t.timeType())
}

// literal spells a column's time. The types without a time zone pass over the offset.
func literal(at time.Time) string {
	return pg.Literal(at.UTC().Format("2006-01-02 15:04:05.999999+00"))
}
